"""Any reference: from behind, a wig, a cut-out, a marked one, and several views."""

from dataclasses import replace

import pytest
import torch

from hair_pipeline import HairError, Options, Photo, embed_photo, haircut_of, read_photo, run_stages, write_photo
from hair_pipeline.cli import main
from hair_pipeline.examples import path
from hair_pipeline.geometry import yaw
from hair_pipeline.previews import on_photo
from hair_pipeline.stages.crop import crop_head

FAST = Options("fast")


def iou(first, second):
    first, second = first > 0.5, second > 0.5
    return (first & second).sum() / (first | second).sum()


@pytest.fixture(scope="module")
def wig(run):
    """The long fair hair alone, on nothing."""
    head = run.reference.head
    return Photo(head.photo.pixels, on_photo(head, head.hair))


@pytest.fixture(scope="module")
def back(shared_data):
    return read_photo(min((shared_data / "everyday").glob("back-*")))


def test_a_cut_out_wig_gives_the_haircut_that_its_wearer_does(models, run, wig):
    worn = run_stages(models, run.source, wig, FAST).result
    assert iou(worn.hair, run.result.hair) > 0.6
    assert any("No face shows" in note for note in worn.notes)


def test_a_back_view_is_a_reference_a_colour_and_a_haircut(models, run, back):
    latent = embed_photo(models, back, FAST)
    assert abs(yaw(latent.head.landmarks)) > 115
    worn = run_stages(models, run.source, latent, FAST).result
    assert worn.hair.sum() > 0.5 * run_stages(models, run.source, run.source, FAST).result.hair.sum()
    assert iou(run_stages(models, run.source, haircut_of(models, latent), FAST).result.hair, worn.hair) > 0.7
    dyed = run_stages(models, run.source, latent, replace(FAST, take="colour")).result
    assert not torch.equal(dyed.photo.pixels, run.source.head.photo.pixels)


def test_hair_alone_is_no_source(models, run, wig):
    with pytest.raises(HairError, match="No face was found in the source"):
        run_stages(models, wig, run.reference, FAST)


def test_a_mask_says_which_hair_is_meant_and_whose(models, run):
    head = run.reference.head
    left = on_photo(head, head.hair)
    left[..., left.shape[3] // 2 :] = 0
    pair = Photo(torch.cat([head.photo.pixels] * 2, 3))
    for face, halves in enumerate(([left, 0 * left], [0 * left, left]), 1):
        marked = crop_head(models, pair, hair=torch.cat(halves, 3))
        assert marked.face == face and iou(on_photo(marked, marked.hair), torch.cat(halves, 3)) > 0.9


def test_the_view_nearest_in_pose_is_used(models, run, example):
    options = replace(FAST, other_views=(example("turned"),))
    assert run_stages(models, example("turned"), run.reference, options).reference.head.photo is example("turned")
    assert run_stages(models, run.source, run.reference, options).reference.head is run.reference.head


def test_the_command_takes_a_mask_views_and_mirror(models, run, tmp_path):
    head = run.reference.head
    mask = (on_photo(head, head.hair) > 0.5).float()
    write_photo(Photo(mask.expand(1, 3, -1, -1)), tmp_path / "mask.png")
    flags = ["--reference-mask", tmp_path / "mask.png", "--other-view", path("turned"), "--mirror", "always"]
    given = ["run", path("short-dark"), path("long-blonde"), "-o", tmp_path / "out.png", "--preset", "fast", *flags]
    assert main([*map(str, given), "--device", "cpu"]) == 0
    wanted = run_stages(models, run.source, head.photo, replace(FAST, reference_mask=mask, mirror="always")).result
    assert (read_photo(tmp_path / "out.png").pixels - wanted.photo.pixels).abs().max() < 0.01
    assert (wanted.photo.pixels - run.result.photo.pixels).abs().mean() > 0.005
