"""The nodes in a real ComfyUI, through its API alone."""

import shutil

import numpy as np
import pytest
from client import node
from PIL import Image
from prompts import (
    REFERENCE,
    SOURCE,
    STAGES,
    all_in_one,
    batch,
    change,
    changed,
    described,
    embedded,
    example,
    five_stages,
    levels,
    loaded,
    mask_of,
    only,
    overlap,
    photo_of,
    shown,
)
from scipy.ndimage import binary_fill_holes, binary_opening, distance_transform_edt


@pytest.fixture(scope="module")
def whole(comfy):
    return comfy.run(five_stages())


@pytest.fixture(scope="module")
def picture(comfy, whole):
    return comfy.pixels(whole.outputs["photo"])[0]


@pytest.fixture(scope="module")
def hair(comfy, whole):
    return mask_of(comfy, whole, "hair")


def assert_same(first, second):
    assert np.abs(first - second).max() <= 1


def untouched(comfy, run):
    """[H, W]: away from the faintest strand, and from all that was uncovered."""
    masks = sum(comfy.pixels(run.outputs[name])[0, ..., 0] for name in ("hair", "uncovered"))
    return distance_transform_edt(masks == 0) > 4


def test_the_five_stages_give_the_source_long_fair_hair(comfy, whole, picture, hair):
    source = levels(SOURCE)
    assert picture.shape == source.shape
    assert hair.shape == source.shape[:2]
    assert changed(picture, source)[hair].mean() > 0.7
    was_dark = hair & (source.mean(-1) < 70)
    assert picture[was_dark].mean() > source[was_dark].mean() + 40
    far = distance_transform_edt(~(hair | mask_of(comfy, whole, "uncovered"))) > 0.12 * max(hair.shape)
    assert far.any()
    assert_same(picture[far], source[far])


def test_each_stage_shows_a_picture_and_gives_masks_at_the_photos_size(comfy, whole, hair):
    for stage in STAGES:
        assert comfy.pixels(whole.outputs[stage]).std() > 10
    masks = {"aligned": ["align", 2], "planned": ["objective", 2]}
    run = comfy.run(only(five_stages(), **{name: node("MaskPreview", mask=link) for name, link in masks.items()}))
    assert all(overlap(mask_of(comfy, run, name), hair) > 0.6 for name in masks)


def test_the_all_in_one_equals_the_stages_and_shows_live_previews(comfy, picture):
    run = comfy.run(all_in_one(mask_mode="add"))
    assert_same(comfy.pixels(run.outputs["photo"])[0], picture)
    assert run.steps.count("transfer") > 3
    assert np.asarray(run.previews[0]).std() > 10


def test_the_plate_goes_out_to_another_node_and_comes_back(comfy):
    prompt = change(change(five_stages(), "source", example=REFERENCE), "reference", example=SOURCE)
    prompt |= {
        "repaint": node("ImageInvert", image=["inpaint", 2]),
        "again": node("HairInpaintSource", **prompt["inpaint"]["inputs"], plate=["repaint", 0]),
        "plate": shown(["inpaint", 2]),
        "plate mask": node("MaskPreview", mask=["inpaint", 3]),
    }
    outputs = comfy.run(change(prompt, "blend", inpainted=["again", 0])).outputs
    photo, plate, mask, uncovered = (
        comfy.pixels(outputs[name])[0].astype(int) for name in ("photo", "plate", "plate mask", "uncovered")
    )
    assert plate.shape == photo.shape and (uncovered > 250).sum() > 5000 and (mask[uncovered > 250] > 200).all()
    assert np.median(np.abs(255 - plate - photo)[uncovered > 250]) < 4


def test_cancel_half_way_then_run_again(comfy, picture):
    prompt = change(five_stages(), "crop reference", face=1)  # the same face, but new to ComfyUI's cache
    cancelled = comfy.attempt(prompt, cancel_in="align")
    assert cancelled.status == "interrupted"
    assert "photo" not in cancelled.outputs
    again = comfy.run(prompt)
    assert "embed reference" not in again.ran
    assert_same(comfy.pixels(again.outputs["photo"])[0], picture)


@pytest.mark.parametrize("stage", STAGES)
def test_cancel_or_no_memory_in_a_stage_leaves_nothing_behind(comfy, whole, stage):
    prompt = only(five_stages(), end=described([stage, 1]))
    change(prompt, stage, **{"preset": "custom", "preset.steps": 2})  # as in no preset, so not remembered
    held = comfy.get("/probe/graphs").json()
    for fault, status in (("cancel", "interrupted"), ("memory", "error")):
        comfy.post("/probe/arm", json={"node": stage, "fault": fault})
        run = comfy.attempt(prompt)
        assert (run.status, run.ran[-1]) == (status, stage)
        assert ("out of memory" in run.error) == (fault == "memory")
        assert comfy.get("/probe/graphs").json() <= held
    assert comfy.run(prompt).outputs["end"]["range"][1] > 0.5


def test_models_that_were_offloaded_to_another_device_come_back(comfy, whole, picture):
    prompt = change(five_stages(), "align", source=["offload", 0])
    prompt["offload"] = node("ProbeOffload", value=["embed source", 0], apart=True)
    comfy.run(only(change(five_stages(), "crop source", face=1), end=described(["crop source", 1])))  # load them
    run = comfy.run(prompt)
    comfy.run({"source": example(SOURCE), "undo": node("ProbeOffload", value=["source", 0], apart=False)})
    assert run.outputs["offload"] == {"moved": [True], "loaded": [0]}
    assert_same(comfy.pixels(run.outputs["photo"])[0], picture)


def test_a_chosen_colour_runs_only_the_blend_again(comfy, whole, hair):
    prompt = change(five_stages(), "blend", colour=["dye", 0]) | {"dye": node("HairColour", colour="#2040a0")}
    run = comfy.run(prompt)
    assert not {"embed source", "align", "objective", "inpaint"} & set(run.ran)
    red, _, blue = comfy.pixels(run.outputs["photo"])[0][hair].mean(0)
    assert blue > red + 40


def test_colour_comes_from_a_photo_or_from_its_head_alike(comfy, whole, picture, hair):
    def dyed(link):
        return comfy.pixels(comfy.run(change(five_stages(), "blend", colour=link)).outputs["photo"])[0]

    by_photo = dyed(["source", 0])
    assert by_photo[hair].mean() < picture[hair].mean() - 30
    assert_same(dyed(["crop source", 0]), by_photo)


def test_shape_only_keeps_the_colour_and_colour_only_keeps_the_cut(comfy, picture, hair):
    run = comfy.run(all_in_one(take="shape only"))
    assert overlap(mask_of(comfy, run, "hair"), hair) > 0.8
    assert comfy.pixels(run.outputs["photo"])[0][hair].mean() < picture[hair].mean() - 30

    run = comfy.run(all_in_one(take="colour only"))
    own = mask_of(comfy, run, "hair")
    assert own.sum() < 0.7 * hair.sum()
    assert comfy.pixels(run.outputs["photo"])[0][own].mean() > levels(SOURCE)[own].mean() + 30


def planned_hair(comfy, mask, **inputs):
    """The objective's hair, given a node whose second output is the mask."""
    prompt = only(five_stages(), mask=mask, planned=node("MaskPreview", mask=["objective", 2]))
    return mask_of(comfy, comfy.run(change(prompt, "objective", mask=["mask", 1], **inputs)), "planned")


def painted(comfy, region):
    """A Load Image node whose mask is the region, at a third of its size and in another aspect."""
    height, width = region.shape
    image = Image.new("RGBA", (width // 3, height // 2))
    image.putalpha(Image.fromarray(~region).convert("L").resize(image.size))
    return loaded(comfy, image)


@pytest.fixture(scope="module")
def planned(comfy):
    """The objective's hair, with no mask."""
    return mask_of(comfy, comfy.run(only(five_stages(), hair=node("MaskPreview", mask=["objective", 2]))), "hair")


def test_a_mask_of_another_size_replaces_adds_and_removes(comfy, planned):
    left = np.zeros_like(planned)
    left[:, : planned.shape[1] // 2] = True
    half = painted(comfy, planned & left)
    assert overlap(planned_hair(comfy, half, mask_mode="replace"), planned & left) > 0.8
    assert overlap(planned_hair(comfy, half, mask_mode="remove"), planned & ~left) > 0.8
    rim = np.roll(planned, -planned.shape[1] // 16, axis=1) & left & ~planned
    added = planned_hair(comfy, painted(comfy, rim), mask_mode="add")
    assert added[rim].mean() > 0.6
    assert added[planned].mean() > 0.9


def test_load_images_empty_mask_is_no_mask(comfy, planned):
    assert (planned_hair(comfy, loaded(comfy, photo_of(SOURCE)), mask_mode="replace") == planned).all()


@pytest.mark.parametrize(
    ("channels", "half", "gain", "size"), [(1, False, 1.1, (333, 517)), (4, True, 1.0, (901, 640))]
)
def test_any_size_channels_and_precision(comfy, channels, half, gain, size):
    photo = Image.new("RGB", size, "grey")
    inner = photo_of(SOURCE)
    inner.thumbnail(size)
    photo.paste(inner)
    prompt = change(all_in_one(), "transfer", source=["odd", 0]) | {
        "source": loaded(comfy, photo),
        "odd": node("ProbeDistort", image=["source", 0], channels=channels, half=half, gain=gain),
        "facts": described(["transfer", 0]),
    }
    run = comfy.run(prompt)
    assert run.outputs["facts"]["shape"] == [1, size[1], size[0], max(channels, 3)]
    assert 0 <= run.outputs["facts"]["range"][0] < run.outputs["facts"]["range"][1] <= 1
    result, new = comfy.pixels(run.outputs["photo"])[0], mask_of(comfy, run, "hair")
    assert changed(result[..., :3], np.asarray(photo))[new].mean() > 0.5
    if channels == 4:
        assert np.abs(result[..., 3] - np.linspace(0, 255, size[0]))[untouched(comfy, run)].max() < 2
        assert result[..., 3][distance_transform_edt(new) > 8].mean() > 250


def test_one_source_goes_with_each_reference_of_a_batch(comfy, picture):
    prompt = five_stages() | {"other": example("curly"), "both": batch("reference", "other")}
    run = comfy.run(change(prompt, "crop reference", photo=["both", 0]))
    first, second = comfy.pixels(run.outputs["photo"])
    assert "embed source" not in run.ran
    assert_same(first, picture)
    assert changed(first, second).mean() > 0.05
    assert len(run.outputs["hair"]["images"]) == 2


def test_batches_pair_up_in_order_or_say_why_not(comfy):
    prompt = {"a": example(SOURCE), "b": example("curly"), "ab": batch("a", "b"), "ba": batch("b", "a")}
    prompt["pairs"] = node("HairCompare", before=["ab", 0], after=["ba", 0])
    first, second = comfy.run(prompt).outputs["pairs"]["hair_pairs"]
    bright = [[np.mean(comfy.picture(pair[side])) for side in ("before", "after")] for pair in (first, second)]
    assert bright[0] == pytest.approx(bright[1][::-1], abs=2)
    assert abs(bright[0][0] - bright[0][1]) > 2
    prompt["ba"] = batch("b", "a", "a")
    assert "before has 2, after has 3" in comfy.attempt(prompt).error


@pytest.fixture(scope="module")
def wall(comfy):
    return {"wall": loaded(comfy, Image.new("RGB", photo_of(SOURCE).size, "tan")), "both": batch("wall", "source")}


@pytest.mark.parametrize("last", ["transfer", "paste"])
def test_a_faceless_source_passes_through_with_a_note(comfy, wall, picture, last):
    if last == "transfer":
        prompt = change(all_in_one(), "transfer", source=["both", 0])
    else:
        prompt = change(five_stages(), "crop source", photo=["both", 0])
    run = comfy.run(prompt | wall)
    unchanged, restyled = comfy.pixels(run.outputs["photo"])
    assert_same(unchanged, np.array([210, 180, 140]))
    assert_same(restyled, picture)
    assert not mask_of(comfy, run, "hair").any()
    assert run.outputs[last]["hair_notes"][0].startswith("Image 1 of 2: No face")


def test_a_faceless_reference_or_colour_is_named_before_any_work(comfy, wall):
    wall = wall | {"both": batch("source", "wall")}
    for name in ("reference", "colour"):
        run = comfy.attempt(change(all_in_one() | wall, "transfer", **{name: ["both", 0]}))
        assert all(words in run.error.lower() for words in (name, "image 2 of 2", "no face"))
        assert "transfer" not in run.steps
    run = comfy.attempt(change(five_stages() | wall, "crop reference", photo=["both", 0]))
    assert run.error.startswith("Reference: Image 2 of 2: No face")
    assert run.ran[-1] == "crop reference"


def test_a_colour_alone_needs_no_reference(comfy):
    prompt = all_in_one() | {"dye": node("HairColour", colour="#2040a0")}
    del prompt["transfer"]["inputs"]["reference"]
    assert "Connect a reference" in comfy.attempt(prompt).error
    run = comfy.run(change(prompt, "transfer", colour=["dye", 0]))
    red, _, blue = comfy.pixels(run.outputs["photo"])[0][mask_of(comfy, run, "hair")].mean(0)
    assert blue > red + 40


@pytest.mark.parametrize(("first", "last"), [("transfer", "transfer"), ("crop source", "paste")])
def test_a_cut_outs_alpha_follows_the_hair_through_load_images_mask(comfy, first, last):
    unlike_the_wall = (np.ptp(levels(SOURCE), axis=-1) > 20) | (levels(SOURCE).max(-1) < 100)
    person = binary_fill_holes(binary_opening(unlike_the_wall, iterations=2))
    cut_out = Image.fromarray((np.dstack([levels(SOURCE), 255 * person]) * person[..., None]).astype(np.uint8))
    prompt = (all_in_one() if last == "transfer" else five_stages()) | {"source": loaded(comfy, cut_out)}
    run = comfy.run(change(prompt, first, transparency=["source", 1]) | {"clear": node("MaskPreview", mask=[last, 3])})
    alpha, hair = comfy.pixels(run.outputs["photo"])[0, ..., 3], mask_of(comfy, run, "hair")
    assert (hair & ~person).sum() > 0.3 * hair.sum() and (alpha[hair] > 127).mean() > 0.995
    far = untouched(comfy, run)
    assert_same(alpha[far], 255 * person[far])
    assert_same(comfy.pixels(run.outputs["clear"])[0, ..., 0], 255 - alpha)


def test_less_detail_moves_both_nodes_further_from_the_references_hair(comfy, picture, hair):
    half, none = (
        comfy.pixels(comfy.run(change(five_stages(), "blend", detail=detail)).outputs["photo"])[0]
        for detail in (0.5, 0)
    )
    assert 1 < np.abs(half - picture)[hair].mean() < np.abs(none - picture)[hair].mean()
    assert_same(comfy.pixels(comfy.run(all_in_one(detail=0.5)).outputs["photo"])[0], half)


def test_previews_have_the_size_of_their_outputs(comfy, whole, picture):
    assert comfy.pixels(whole.outputs["paste"]).shape[1:] == picture.shape
    run = comfy.run(only(five_stages(), end=described(["blend", 1])))
    assert list(comfy.pixels(whole.outputs["blend"]).shape) == run.outputs["end"]["shape"]


def test_strokes_apply_to_their_own_photo_and_those_of_v1_to_any(comfy, whole, planned):
    def painted_with(edits):
        prompt = only(five_stages(), hair=node("MaskPreview", mask=["objective", 2]))
        run = comfy.run(change(prompt, "objective", edits=edits))
        return mask_of(comfy, run, "hair").sum() / planned.sum(), run.outputs["objective"]["hair_notes"]

    (mark,) = whole.outputs["objective"]["hair_labels"][0]["marks"]
    path = "64 150 380 410 380"
    for edits in (f"v1;background {path}", f"v2;photo {mark};remove {path}"):
        share, notes = painted_with(edits)
        assert share < 0.95 and not notes
    share, (note,) = painted_with(f"v2;photo 1 {'00' * 64};remove {path}")
    assert share == 1 and "another photo" in note


@pytest.mark.parametrize("value", ["nan", "inf", 1000])
def test_a_setting_that_gives_no_picture_is_refused(comfy, whole, value):
    run = comfy.attempt(change(five_stages(), "blend", **{"preset": "custom", "preset.rate": value}))
    assert "rate must be from" in run.error or "value_bigger_than_max" in run.error
    assert "blend" not in run.steps


def test_every_setting_at_its_widgets_limit_gives_a_picture(comfy, whole):
    prompt = five_stages()
    for stage in STAGES:
        kind = prompt[stage]["class_type"]
        preset = comfy.get(f"/object_info/{kind}").json()[kind]["input"]["optional"]["preset"][1]
        fields = preset["options"][-1]["inputs"]["optional"]
        limits = {name: spec["max"] for name, (type_, spec) in fields.items() if type_ == "FLOAT"}
        limits |= {name: min(spec["default"], 2) for name, (_, spec) in fields.items() if name.endswith("steps")}
        change(prompt, stage, preset="custom", **{f"preset.{name}": value for name, value in limits.items()})
    assert comfy.pixels(comfy.run(prompt).outputs["photo"]).std() > 20


def test_a_very_small_face_is_warned_of_in_the_node(comfy):
    small = photo_of(SOURCE)
    small.thumbnail((160, 160))
    prompt = {
        "small": loaded(comfy, small),
        "crop": node("HairCropHead", photo=["small", 0]),
        "end": shown(["crop", 1]),
    }
    assert "pixels" in " ".join(comfy.run(prompt).outputs["crop"]["hair_notes"])


@pytest.mark.parametrize(
    ("name", "inputs", "advice"),
    [
        ("paste", {"blended": ["inpaint", 0]}, "blend"),
        ("inpaint", {"source": ["embed reference", 0]}, "source"),
        ("objective", {"source": ["embed reference", 0]}, "source"),
        ("objective", {"edits": "v1;hair 9999 1 1"}, "press clear"),
    ],
)
def test_a_wrong_connection_says_what_to_do(comfy, whole, name, inputs, advice):
    run = comfy.attempt(change(five_stages(), name, **inputs))
    assert (run.status, run.ran[-1]) == ("error", name)
    assert advice in run.error.lower()


def save(comfy, name, **inputs):
    prompt = embedded("reference", REFERENCE) | {
        "save": node("HairSaveLatent", latent=["embed reference", 0], name=name, **inputs)
    }
    return comfy.attempt(prompt)


def test_by_default_only_the_haircut_is_saved_which_is_a_reference_but_no_source(comfy, base, picture, hair):
    (file,) = save(comfy, "cut").outputs["save"]["hair_saved"]
    assert (base / "output" / "haircuts" / file).stat().st_size < 2e6
    load = {"load": node("HairLoadLatent", file=file)}
    run = comfy.run(change(five_stages(), "align", reference=["load", 0]) | load)
    assert overlap(mask_of(comfy, run, "hair"), hair) > 0.93
    assert np.abs(comfy.pixels(run.outputs["photo"])[0] - picture)[hair].mean() < 13
    assert "holds no person" in comfy.attempt(change(five_stages(), "align", source=["load", 0]) | load).error

    (whole,) = save(comfy, "cut", whole_photo=True).outputs["save"]["hair_saved"]
    prompt = only(five_stages(), load=node("HairLoadLatent", file=whole), end=described(["align", 1]))
    assert whole != file and comfy.run(change(prompt, "align", source=["load", 0])).outputs["end"]["range"][1] > 0.5


def test_a_whole_saved_photo_gives_the_same_result_and_a_damaged_one_is_refused(comfy, base, picture):
    (file,) = save(comfy, "내 머리/long one", whole_photo=True).outputs["save"]["hair_saved"]
    assert file == "내 머리/long one_00001.safetensors"
    assert save(comfy, "내 머리\\long one").outputs["save"]["hair_saved"] == ["내 머리/long one_00002.safetensors"]
    assert file in comfy.get("/object_info/HairLoadLatent").text.encode().decode("unicode_escape")

    prompt = change(five_stages(), "align", reference=["load", 0]) | {"load": node("HairLoadLatent", file=file)}
    assert_same(comfy.pixels(comfy.run(prompt).outputs["photo"])[0], picture)

    path = base / "output" / "haircuts" / file
    path.write_bytes(path.read_bytes()[:5000])
    run = comfy.attempt(prompt)
    assert (run.status, run.ran[-1]) == ("error", "load")
    assert path.name in run.error


def test_names_that_differ_in_case_do_not_collide_and_a_deleted_file_is_written_again(comfy, base):
    files = [save(comfy, name).outputs["save"]["hair_saved"][0] for name in ("Bob", "bob")]
    assert files == ["Bob_00001.safetensors", "bob_00002.safetensors"]
    library = base / "output" / "haircuts"
    for _ in range(2):
        assert "save" not in save(comfy, "bob").ran
        (library / files[1]).unlink()
        save(comfy, "bob")
        assert sorted(path.name for path in library.glob("?ob_*")) == files


def test_file_names_cannot_leave_their_folder(comfy, base):
    (file,) = save(comfy, "inside").outputs["save"]["hair_saved"]
    outside = shutil.copy(base / "output" / "haircuts" / file, base / "output" / "outside.safetensors")
    for name in ("../outside.safetensors", "a/../../outside.safetensors", "..\\outside.safetensors", str(outside)):
        assert "leads out" in save(comfy, name).error
        assert (
            "leads out" in comfy.attempt({"load": node("HairLoadLatent", file=name), "end": shown(["load", 1])}).error
        )
    assert list(base.glob("output/outside*")) == [outside]
    missing = {"load": node("HairLoadLatent", file="gone.safetensors"), "end": shown(["load", 1])}
    assert "Save a haircut first" in comfy.attempt(missing).error
