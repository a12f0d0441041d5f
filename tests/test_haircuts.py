"""Haircuts apart from their wearers, and mixes of two."""

import math
from dataclasses import replace

import pytest
import torch
from measures import difference, iou
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from hair_pipeline import (
    PRESETS,
    HairError,
    Options,
    Photo,
    canvas,
    embed_photo,
    examples,
    haircut_of,
    load_latent,
    mix,
    run_stages,
    save_latent,
    transfer,
)
from hair_pipeline.geometry import yaw
from hair_pipeline.imaging.filters import blur, dilate, energy, mean_within, resize
from hair_pipeline.labels import FLESH, Label, among
from hair_pipeline.previews import on_photo
from hair_pipeline.stages.crop import crop_head
from hair_pipeline.values import Haircut

FAST = Options("fast")
X, Y = canvas.positions(canvas.SIZE, torch.device("cpu")).split(1, 1)


@pytest.fixture(scope="module")
def long(models, run):
    return haircut_of(models, run.reference)


@pytest.fixture(scope="module")
def short(models, run):
    return haircut_of(models, run.source)


def assert_alike(result, wanted):
    assert iou(result.hair.round(), wanted.hair.round()) > 0.93
    assert difference(result.photo.pixels, wanted.photo.pixels, wanted.hair) < 0.05


def test_a_haircut_gives_nearly_the_result_of_its_photo(models, run, long):
    assert_alike(run_stages(models, run.source, long, FAST).result, run.result)


def test_it_does_so_when_mirrored_too(models, example):
    source = example("turned")
    photo = embed_photo(models, Photo(source.pixels.flip(3)), FAST)
    ours, wanted = (
        run_stages(models, source, given, replace(FAST, mirror="auto")) for given in (haircut_of(models, photo), photo)
    )
    assert yaw(ours.aligned.head.landmarks) * yaw(photo.head.landmarks) < 0
    assert_alike(ours.result, wanted.result)


def test_the_command_writes_a_haircut_that_comes_back_exactly(command, models, long, monkeypatch):
    monkeypatch.setattr("hair_pipeline.cli.workspace.load_models", lambda *arguments: models)
    assert (
        command("embed", examples.path("long-blonde"), "--haircut", "-o", "cut.safetensors", "--preset", "fast")[0] == 0
    )
    loaded = load_latent("cut.safetensors", models)
    assert type(loaded) is Haircut and torch.equal(loaded.w, long.w) and torch.equal(loaded.f, long.f)
    assert all(
        torch.equal(getattr(loaded.head, name), getattr(long.head, name)) for name in ("image", "labels", "hair")
    )
    status, (line,) = command("run", "cut.safetensors", examples.path("curly"), "-o", "out.png", "--preset", "fast")
    assert status == 1 and "saved haircut" in line and "Use their photo" in line


@pytest.mark.parametrize("options", [{}, {"take": "colour"}, {"skip": frozenset({"align", "inpaint"})}])
def test_a_haircut_is_refused_as_a_source(models, run, long, options):
    with pytest.raises(HairError, match="saved haircut, which holds no person"):
        transfer(long, run.source, models, preset="fast", **options)


def test_only_an_embedded_photo_with_hair_gives_a_haircut(models, run):
    with pytest.raises(HairError, match="from Embed"):
        haircut_of(models, run.blended)
    with pytest.raises(HairError, match="no hair"):
        haircut_of(models, replace(run.source, head=replace(run.source.head, hair=0 * run.source.head.hair)))


def test_the_file_of_a_large_photo_is_small_and_names_nobody(models, example, tmp_path):
    pixels = resize(example("long-dark").pixels, (2304, 2112), True)
    pixels = (pixels + 0.02 * torch.randn(pixels.shape, generator=torch.Generator().manual_seed(0))).clamp(0, 1)
    latent = embed_photo(models, Photo(pixels, author="Ann Author", copyright="Ann Author"), FAST)
    save_latent(haircut_of(models, latent), path := tmp_path / "cut.safetensors")
    assert path.stat().st_size < 4e6 and b"Ann Author" not in path.read_bytes()


@pytest.mark.parametrize("damage", [lambda png: png[:-2000], lambda png: png.flip(0), lambda png: png.float()[None]])
def test_a_damaged_picture_in_a_haircut_is_refused(models, short, tmp_path, damage):
    save_latent(short, path := tmp_path / "cut.safetensors")
    with safe_open(path, "pt") as file:
        metadata, tensors = file.metadata(), load_file(path)
    save_file(tensors | {"head.photo.pixels": damage(tensors["head.photo.pixels"])}, path.with_stem("bad"), metadata)
    with pytest.raises(HairError, match=r"damaged \(head\.photo\.pixels"):
        load_latent(path.with_stem("bad"), models)


@pytest.mark.parametrize("face", [1, 2])
def test_nothing_but_the_hair_is_left_of_a_photo(models, example, face):
    photo = example("two-people")
    head, other = crop_head(models, photo, face), crop_head(models, photo, 3 - face)
    # Green and purple checks mark the face, the body, the background and the bystander.
    down, across = ((torch.arange(length) * (math.pi / 5)).cos() for length in photo.size)
    checks = down[:, None] * across * torch.tensor([-0.5, 1, -0.5]).view(1, 3, 1, 1)
    marked = photo.pixels + 0.05 * checks * (1 - dilate(on_photo(head, (head.hair > 0.2).float()), 3))
    latent = embed_photo(models, Photo(marked.clamp(0, 1)), FAST, face)
    kept, head = haircut_of(models, latent).head, latent.head

    def marks(image):
        return blur((on_photo(head, image) * checks).sum(1, keepdim=True), 8)

    before, after = marks(head.image), marks(kept.image)
    assert after.max() < 0.25 * before.flatten().quantile(0.9)

    away = 1 - dilate((head.hair > 0.5).float(), 14)
    flesh = among(kept.amodal, *FLESH)
    for flat in (1 - dilate(flesh, 5), 1 - dilate(1 - flesh, 5)):
        part = flat * away * head.inside
        assert part.sum() > 3000 and (energy(kept.image - mean_within(kept.image, part)) * part).max() < 1e-6

    theirs = on_photo(other, among(other.labels, *FLESH, Label.HAIR) * ((X - canvas.CENTRE[0]).abs() < 110)) > 0.5
    assert (on_photo(head, among(head.labels, *FLESH)) * theirs).sum() > 1000
    for stored in (kept.labels, kept.amodal, kept.hair, kept.hands):
        assert not (on_photo(head, stored.float()) * theirs).any()
    assert not among(torch.cat([kept.labels, kept.amodal]), Label.FEATURE, Label.BROW).any()
    assert len(kept.boxes) == 1 and not torch.equal(haircut_of(models, latent).w, latent.w)


def length(latent):
    """The canvas height above which nearly all the hair lies."""
    return float(Y[latent.head.hair > 0.5].quantile(0.98))


@pytest.fixture(scope="module")
def mixed(models, run):
    return mix(run.source, run.reference, 0.5, PRESETS["fast"], models=models)


def test_a_mix_lies_between_its_two_haircuts_in_either_order(models, run, mixed):
    shortest, longest = length(run.source), length(run.reference)
    for one in (mixed, mix(run.reference, run.source, 0.5, PRESETS["fast"], models=models)):
        assert 0.25 < (length(one) - shortest) / (longest - shortest) < 0.75
        heads = [latent.head for latent in (run.source, one, run.reference)]
        for measure in (lambda head: head.hair.sum(), lambda head: mean_within(head.image, head.hair).mean()):
            assert measure(heads[0]) < measure(heads[1]) < measure(heads[2])


def test_a_mix_has_the_codes_of_both(models, run, mixed):
    first, between, second = (models.fitted.space.whiten(one.w) for one in (run.source, mixed, run.reference))
    assert (between - (first + second) / 2).norm() < 0.01 * (first - second).norm()
    assert mix(run.source, run.reference, 0, PRESETS["fast"]) is run.source
    assert mix(run.source, run.reference, 1, PRESETS["fast"]) is run.reference


def test_haircuts_mix_nearly_as_their_photos_do_and_the_mix_can_be_saved(models, short, long, mixed, tmp_path):
    ours = mix(short, long, 0.5, PRESETS["fast"], models=models)
    assert iou(ours.head.hair.round(), mixed.head.hair.round()) > 0.85
    assert difference(ours.head.image, mixed.head.image, ours.head.hair * mixed.head.hair) < 0.06
    save_latent(haircut_of(models, ours), tmp_path / "mix.safetensors")
    loaded = load_latent(tmp_path / "mix.safetensors", models)
    assert type(loaded) is Haircut and torch.equal(loaded.head.hair, ours.head.hair)
    assert not torch.equal(loaded.w, ours.w)  # they might have been a photo's
