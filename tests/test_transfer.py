"""Whole transfers, and what each control does to the picture."""

from dataclasses import replace

import pytest
import torch
from measures import iou, parsed_hair

from hair_pipeline import (
    HairError,
    Options,
    Photo,
    Shape,
    from_pillow,
    read_photo,
    run_stages,
    to_pillow,
    transfer,
)
from hair_pipeline.imaging.filters import dilate, erode, mean_within, resize
from hair_pipeline.labels import Brush, Label, among
from hair_pipeline.networks.faces import _Reading
from hair_pipeline.previews import on_photo
from hair_pipeline.stages.crop import crop_head
from hair_pipeline.stages.objective import objective_mask

FAST = Options(preset="fast", skip=frozenset({"inpaint"}))


@pytest.fixture
def again(run, models):
    return lambda **options: run_stages(models, run.source, run.reference, replace(FAST, **options)).result


def test_the_result_has_the_references_hair_and_the_sources_everything_else(run, models):
    source, result = run.source.head.photo, run.result
    hair, colour = parsed_hair(models, result.photo)
    wanted, wanted_colour = parsed_hair(models, run.reference.head.photo)
    old, _ = parsed_hair(models, source)
    assert iou(hair, wanted) > 0.7 > iou(old, wanted)
    assert iou(hair, (result.hair > 0.5).float()) > 0.8
    assert (colour - wanted_colour).abs().max() < 0.08
    face = erode(on_photo(run.source.head, among(run.source.head.labels, Label.FEATURE)), 6) > 0.99
    far = dilate(hair.maximum(old), 60) == 0
    assert face.any() and far.any()
    assert not ((result.photo.pixels != source.pixels) & (face | far)).any()


def test_a_run_repeats_exactly_and_a_known_photo_is_not_embedded_again(run, models, example):
    def tasks_of_a_run():
        tasks = set()
        photos = example("short-dark"), example("long-blonde")
        result = run_stages(models, *photos, Options(preset="fast"), lambda task, *_: tasks.add(task)).result
        assert torch.equal(result.photo.pixels, run.result.photo.pixels)
        return tasks

    models.memory.clear()
    assert tasks_of_a_run() - tasks_of_a_run() == {"Embedding the head", "Inpainting the source"}


def test_from_long_to_short_the_old_hair_is_gone(run, shortened, models):
    result = shortened.result
    old, _ = parsed_hair(models, run.reference.head.photo)
    hair, _ = parsed_hair(models, result.photo)
    bared = old * (dilate(result.hair, 10) < 0.1)
    assert bared.sum() > 0.3 * old.sum()
    assert (hair * bared).sum() < 0.03 * bared.sum()
    assert mean_within(result.uncovered, bared) > 0.95


def test_a_chosen_colour_and_a_third_photo_give_their_colour(again, models, example):
    red = again(colour=(0.6, 0.15, 0.1))
    assert mean_within(red.photo.pixels, red.hair.square()).flatten().tolist() == pytest.approx(
        [0.6, 0.15, 0.1], abs=0.06
    )
    _, wanted = parsed_hair(models, example("long-dark"))
    dark = again(colour=example("long-dark"))
    assert (mean_within(dark.photo.pixels, erode(dark.hair, 4)).flatten() - wanted).abs().max() < 0.08


@pytest.mark.parametrize(("take", "cut", "dye"), [("colour", "source", "reference"), ("shape", "reference", "source")])
def test_the_cut_and_the_colour_can_be_taken_apart(run, again, models, take, cut, dye):
    hair, colour = parsed_hair(models, again(take=take).photo)
    assert iou(hair, parsed_hair(models, getattr(run, cut).head.photo)[0]) > 0.7
    assert (colour - parsed_hair(models, getattr(run, dye).head.photo)[1]).abs().max() < 0.1


@pytest.mark.parametrize("mode", ["replace", "add", "remove"])
def test_a_mask_changes_the_shape(run, again, models, mode):
    before = (run.result.hair > 0.5).float()
    lower = (torch.arange(before.shape[-2]) > before.shape[-2] // 2)[:, None].float()
    above = before.roll(-50, 2).maximum(before) * (torch.arange(before.shape[-2]) < 200)[:, None]
    mask, wanted = {
        "replace": (before * (1 - lower),) * 2,
        "add": (above, before.maximum(above)),
        "remove": (lower.expand_as(before), before * (1 - lower)),
    }[mode]
    hair, _ = parsed_hair(models, again(shape=Shape(resize(mask, (300, 200)), mode)).photo)
    changed = (before != wanted).float()
    assert mean_within((hair == wanted).float(), changed) > 0.7
    assert iou(hair, wanted) > 0.7


def test_brushes_set_the_labels(models, run):
    edits = torch.zeros(1, 1, 10, 10, dtype=torch.uint8)
    edits[..., 0, :], edits[..., 5:, :] = Brush.HAIR, Brush.BACKGROUND
    hair = on_photo(run.source.head, objective_mask(models, run.source, run.aligned, Shape(edits=edits)).hair)
    assert hair[..., 10:30, :].mean() > 0.95 and hair[..., 460:, :].max() < 0.05


@pytest.mark.parametrize("brush", [Brush.REMOVE, Brush.BACKGROUND])
def test_taking_long_hair_away_leaves_the_body_whole(models, run, brush):
    plain = objective_mask(models, run.reference, run.reference)
    bare = objective_mask(
        models, run.reference, run.reference, Shape(edits=torch.full((1, 1, 4, 4), brush, dtype=torch.uint8))
    )
    body = among(plain.amodal, Label.NECK, Label.CLOTHES) > 0
    assert (among(plain.amodal, Label.NECK) * bare.removed > 0.5).any()
    assert bare.hair.max() < 0.01
    assert torch.equal(bare.labels[body], plain.amodal[body])
    assert torch.equal(bare.amodal, plain.amodal) == (brush == Brush.REMOVE)


def test_two_people_each_get_a_haircut_by_chaining(run, models, example):
    photo = example("two-people")
    half = photo.size[1] // 2
    first = run_stages(models, photo, run.reference, replace(FAST, face=1)).result.photo
    second = run_stages(models, first, run.source, replace(FAST, face=2)).result.photo
    assert torch.equal(first.pixels[..., half + 20 :], photo.pixels[..., half + 20 :])
    assert torch.equal(second.pixels[..., : half - 20], first.pixels[..., : half - 20])
    (long, _), (short, _) = (parsed_hair(models, second, face) for face in (1, 2))
    assert long.sum() > 1.5 * short.sum()


def test_the_reference_face_chooses_the_haircut(run, models, example):
    areas = [
        run_stages(models, run.source, example("two-people"), replace(FAST, reference_face=face)).result.hair.sum()
        for face in (1, 2)
    ]
    assert areas[1] > 1.5 * areas[0]
    with pytest.raises(HairError, match="Reference: There is no face 3"):
        transfer(run.source, example("two-people"), reference_face=3)


@pytest.mark.parametrize("size", [(1, 1), (3, 900), (500, 400)])
def test_a_blank_wall_has_no_face(models, size):
    with pytest.raises(HairError, match="No face was found"):
        crop_head(models, Photo(torch.full((1, 3, *size), 0.7)))


def test_a_tiny_face_gives_a_result_and_a_note(run, models):
    tiny = Photo(resize(run.source.head.photo.pixels, (150, 132)))
    result = run_stages(models, tiny, run.reference, FAST).result
    assert iou((result.hair > 0.5).float(), (resize(run.result.hair, (150, 132)) > 0.5).float()) > 0.75
    assert "pixels high" in result.notes[0]


@pytest.mark.parametrize("degrees", [45, -45, 90])
def test_a_tilted_face_lands_on_the_same_canvas(run, models, degrees):
    tilted = from_pillow(to_pillow(run.source.head.photo.pixels).rotate(degrees, 2, expand=True, fillcolor="grey"))
    assert iou(crop_head(models, tilted).hair.round(), run.source.head.hair.round()) > 0.85


def test_a_hat_is_replaced_unless_it_is_kept(run, models, shared_data):
    photo = read_photo(shared_data / "portraits" / "hat.jpg")
    head = crop_head(models, photo)
    hat = erode(on_photo(head, among(head.labels, Label.HAT)), 3)
    changes = [
        mean_within(
            (run_stages(models, photo, run.reference, options).result.photo.pixels - photo.pixels).abs(), hat
        ).mean()
        for options in (FAST, replace(FAST, shape=Shape(keep_hat=True)))
    ]
    assert changes[0] > 0.2 and changes[1] < 0.02


def test_a_hand_stays_in_front_and_bald_works_both_ways(run, models, example, shared_data):
    bald = read_photo(shared_data / "portraits" / "bald-phone.jpg")
    grown = run_stages(models, bald, run.reference, FAST)
    hand = erode(on_photo(grown.source.head, grown.source.head.hands), 8)
    assert hand.sum() > 1000 and mean_within(grown.result.hair, hand) < 0.02
    assert grown.result.hair.sum() > 5 * hand.sum()
    shaved = run_stages(models, run.source, grown.source, FAST).result
    assert parsed_hair(models, shaved.photo)[0].sum() < 0.1 * parsed_hair(models, run.source.head.photo)[0].sum()
    assert "no hair" in shaved.notes[-1]
    assert not run_stages(models, example("turned"), grown.source, FAST).result.hair.any()


def test_a_phantom_on_the_chin_is_no_second_face_but_a_cheek_to_cheek_neighbour_is(models, example):
    (face,) = models.faces(example("short-dark").pixels)
    width, height, _ = (face.amax(0) - face.amin(0)).tolist()
    assert _Reading(face, 1).hides(_Reading(face + torch.tensor([0, 0.55 * height, 0]), 1))
    assert not _Reading(face, 1).hides(_Reading(face + torch.tensor([0.85 * width, 0, 0]), 1))
