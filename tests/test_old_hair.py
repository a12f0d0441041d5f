"""All of the old hair goes, and nothing else does."""

from dataclasses import replace

import pytest
import torch
import torch.nn.functional as F
from measures import difference

from hair_pipeline import PRESETS, HairError, Options, Photo, Shape, canvas, read_photo, run_stages
from hair_pipeline.geometry import below_ears, head_pose, off_face, off_skull
from hair_pipeline.hair.headwear import wears_headscarf, with_headscarf
from hair_pipeline.hair.plate import GUESS
from hair_pipeline.hair.removal import old_hair, removal
from hair_pipeline.imaging.filters import blur, dilate, erode, mean_within, resize, smoothstep
from hair_pipeline.labels import FACE, Label, among
from hair_pipeline.previews import on_photo
from hair_pipeline.stages.blend import blend
from hair_pipeline.stages.crop import crop_head
from hair_pipeline.stages.inpaint import bare_photo, inpaint
from hair_pipeline.stages.objective import HEADSCARF, objective_mask
from hair_pipeline.stages.paste import paste_back

CPU = torch.device("cpu")
X, Y = canvas.positions(canvas.SIZE, CPU).split(1, 1)
FAST = Options("fast")


@pytest.fixture(scope="module")
def short(run):
    return run.source.head


def test_hair_above_the_canvas_is_removed_too(models, run, example):
    pixels = example("long-dark").pixels
    tall = Photo(torch.cat([resize(pixels[..., 40:200, :], (560, 704), True), pixels[..., 200:, :]], 2).clamp(0, 1))
    done = run_stages(models, tall, run.source, FAST)
    head = done.source.head
    hair = erode((tall.pixels.mean(1, keepdim=True) < 0.25).float(), 6) * (on_photo(head, head.inside) == 0)
    hair[..., 500:, :] = 0
    assert hair.sum() > 3000
    assert mean_within(done.result.uncovered, hair) > 0.95 and mean_within(done.result.photo.pixels, hair).min() > 0.4


def test_hair_below_the_canvas_is_removed_and_dyed_too(models, run, long_haired):
    hair = erode((long_haired.pixels.mean(1, keepdim=True) < 0.2).float(), 10)
    hair[..., :1120, :] = hair[..., 1300:, :] = 0
    assert hair.sum() > 2000
    cut = run_stages(models, long_haired, run.source, FAST)
    assert mean_within(cut.result.uncovered, hair) > 0.9
    dyed = run_stages(models, cut.source, cut.source, replace(FAST, take="colour", colour=(0.8, 0.3, 0.1))).result
    red, _, blue = mean_within(dyed.photo.pixels - long_haired.pixels, hair).flatten()
    assert red > blue + 0.2


def test_an_earring_in_front_of_long_hair_stays(models, shortened):
    head = shortened.source.head
    x, y = head.landmarks[132, :2] + torch.tensor([-9, 12])
    beyond = (X - x).hypot(0.7 * (Y - y))
    gold = torch.tensor([0.95, 0.75, 0.25]).view(1, 3, 1, 1) * (0.65 + 0.35 * (Y * 1.5).sin() * (X * 1.5).sin())
    jewel = on_photo(head, (beyond < 7).float())
    photo = Photo(head.photo.pixels.lerp(on_photo(head, gold.lerp(torch.ones(()), (beyond < 3).float())), jewel))
    result = run_stages(models, photo, shortened.reference, FAST).result
    assert difference(result.photo.pixels, photo.pixels, erode(jewel, 4)) < 0.04
    assert mean_within(result.uncovered, dilate(jewel, 16) - dilate(jewel, 8)) > 0.3


def test_clothes_of_the_skins_colour_are_not_taken_for_a_bare_chest(models, shortened):
    head = shortened.source.head
    clothes = blur(among(head.labels, Label.CLOTHES), 1)
    weave = 1 + 0.08 * (X * 1.6).sin()
    tan = mean_within(head.image, among(head.labels, Label.SKIN)) * 0.9 * weave
    dressed = crop_head(
        models, Photo(head.photo.pixels.lerp(on_photo(head, tan.clamp_max(1)), on_photo(head, clothes)))
    )
    coat = erode(among(head.amodal, Label.CLOTHES), 8) * head.inside
    assert coat.sum() > 1000 and mean_within(among(dressed.amodal, Label.NECK), coat) < 0.15


def test_a_stray_hair_goes_and_a_mole_stays(models, short):
    hair = (short.hair > 0.5).float()
    root = X[hair * (Y == 150.5) > 0].min() + 3
    strand = (1 - (X - root + 40 * ((Y - 150) / 60).clamp_min(0).sqrt()).abs()).clamp_min(0) * (Y > 150) * (Y < 215)
    mole = (X - canvas.CENTRE[0] - 32).hypot(Y - canvas.CENTRE[1] - 42) < 1.5
    marked = replace(short, image=short.image * (1 - 0.3 * strand * smoothstep(Y, 220, 180) - 0.5 * mole))
    loose = strand * (1 - dilate(hair, 10))
    before, after = (mean_within(removal(models, head, False), loose) for head in (short, marked))
    assert loose.sum() > 30 and before < 0.4 and after > 0.9 and not (removal(models, marked, False) * mole).any()


def test_the_old_hairs_shadow_is_found(models, shortened):
    head = shortened.source.head
    skin = among(head.labels, Label.SKIN, Label.NECK)
    shadow = blur(head.hair, 8) * skin
    shaded = replace(head, image=head.image * (-1.2 * shadow).exp())
    found = old_hair(models, shaded).shadow - old_hair(models, head).shadow
    assert mean_within(found, (shadow > 0.1) * (1 - old_hair(models, shaded).strands)) > 0.04
    assert old_hair(models, shaded).shadow[among(head.labels, Label.FEATURE) > 0].mean() < 0.01


def test_skin_that_lay_in_the_hairs_shadow_gets_no_brighter_than_the_rest(models, shortened):
    head = shortened.source.head
    old, grey = old_hair(models, head), head.image.mean(1, keepdim=True)
    skin = erode(among(head.labels, Label.SKIN) * (1 - old.strands), 2)
    assert ((grey * old.shadow.exp())[skin > 0]).quantile(0.995) < grey[skin > 0].quantile(0.995) + 0.02


def test_a_headscarf_is_kept_unless_it_is_to_be_removed(models, run, short):
    around = (off_skull(head_pose(short.landmarks), CPU) < 25) | (off_face(short.landmarks, CPU) < 25)
    around = around & (off_face(short.landmarks, CPU) > 0) | (among(short.labels, Label.HAIR, Label.EAR) > 0)
    cap = short.labels.masked_fill(around & (below_ears(short.landmarks, CPU) < -10), Label.HAT)
    assert not any(wears_headscarf(labels, short.inside, short.landmarks) for labels in (short.labels, cap))

    labels = with_headscarf(short.labels.masked_fill(around, Label.CLOTHES), short.inside, short.landmarks)
    head = replace(short, labels=labels, hair=short.hair * ~around)
    source, aligned = replace(run.source, head=head), replace(run.aligned, warp=replace(run.aligned.warp, onto=head))
    kept = paste_back(blend(models, source, aligned, objective_mask(models, source, aligned), PRESETS["fast"].blend))
    assert kept.photo.pixels.equal(short.photo.pixels) and HEADSCARF in kept.notes
    removed = objective_mask(models, source, aligned, Shape(remove_headscarf=True))
    assert mean_within(removed.removed, around * (Y < 280) * (1 - among(labels, *FACE))) > 0.95 and not removed.notes


def test_a_guess_is_called_one(models, run, long_haired):
    assert GUESS in run_stages(models, long_haired, run.source, FAST).result.notes
    assert GUESS not in run.result.notes


def test_a_given_plate_shows_where_the_old_hair_was_and_nowhere_else(models, shortened):
    source, objective, settings = shortened.source, shortened.objective, PRESETS["fast"]
    own = bare_photo(shortened.inpainted, objective)
    assert mean_within(own.uncovered, erode(on_photo(source.head, source.head.hair).round(), 3)) > 0.97

    green = Photo(torch.tensor([0.1, 0.8, 0.1]).view(1, 3, 1, 1).expand_as(own.photo.pixels))
    given = inpaint(models, source, objective, settings.inpaint, plate=green)
    result = paste_back(blend(models, given, shortened.aligned, objective, settings.blend))
    open_air = erode((result.uncovered > 0.99).float(), 2) * (1 - dilate((result.hair > 0.1).float(), 30))
    assert open_air.sum() > 5000 and difference(result.photo.pixels, green.pixels, open_air) < 0.02
    elsewhere = 1 - dilate((own.uncovered + result.hair + shortened.result.hair > 0).float(), 30)
    assert difference(result.photo.pixels, shortened.result.photo.pixels, elsewhere) < 0.002
    with pytest.raises(HairError, match="back to the source's size"):
        inpaint(models, source, objective, settings.inpaint, plate=Photo(F.avg_pool2d(green.pixels, 2)))


def test_a_persons_plate_is_painted_once_for_all_haircuts(models, shortened, example, monkeypatch):
    options = Options("fast")
    run_stages(models, shortened.source, shortened.reference, options)
    monkeypatch.delattr("hair_pipeline.hair.plate.repainted")
    other = run_stages(models, shortened.source, example("grey-crop"), options)
    assert other.result.uncovered.mean() > 0.02


def test_bare_shoulders_are_no_background(models, shared_data):
    head = crop_head(models, read_photo(shared_data / "everyday" / "tied-black-bg.jpg"))
    bright = erode((head.image[:, :1] > 0.6).float(), 6)
    assert mean_within(among(head.labels, Label.BACKGROUND), bright) < 0.01
