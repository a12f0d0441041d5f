"""The generator draws the result: its controls, the latents' part in it, and the previews."""

import runpy
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from measures import difference

from hair_pipeline import PRESETS, HairError, Options, Preset, examples, read_photo, run_stages
from hair_pipeline.imaging.filters import blur, dilate, erode, lightness, mean_within
from hair_pipeline.io.form import to_levels
from hair_pipeline.labels import Label, among, colourise
from hair_pipeline.lifting import lift
from hair_pipeline.previews import on_photo, preview
from hair_pipeline.stages.blend import blend, hair_layer, hair_window
from hair_pipeline.stages.paste import paste_back

FAST = PRESETS["fast"]
HIDDEN_SKIN = Path(__file__).parents[1] / "benchmarks" / "hidden_skin.py"


def blended(models, run, settings=FAST.blend, detail=1, **latents):
    """The run's last stage again."""
    run = replace(run, **latents)
    return blend(models, run.inpainted, run.aligned, run.objective, settings, detail=detail)


def features_of(run):
    return erode(on_photo(run.source.head, among(run.source.head.labels, Label.FEATURE)), 6) > 0.99


def test_more_detail_keeps_more_of_the_references_own(models, run, command, monkeypatch):
    window = hair_window(run.objective)
    layer = hair_layer(models, run.aligned, run.objective, window, 12, 1)
    inner = layer.confidence * window.of(erode(run.objective.hair, 6), 12)

    def likeness(one):
        ours, theirs = (lightness(image) for image in (one.overlay.add[:, :3], layer.colour))
        return float(
            torch.cosine_similarity(*(((part - blur(part, 3)) * inner).flatten() for part in (ours, theirs)), 0)
        )

    none, half, whole = blended(models, run, detail=0), blended(models, run, detail=0.5), run.blended
    assert likeness(none) + 0.1 < likeness(half) < likeness(whole) - 0.05 and likeness(whole) > 0.85

    monkeypatch.setattr("hair_pipeline.cli.workspace.load_models", lambda *arguments: models)
    photos = map(examples.path, ("short-dark", "long-blonde"))
    assert command("run", *photos, "-o", "out.png", "--preset", "fast", "--detail", 0.5)[0] == 0
    assert torch.equal(to_levels(read_photo("out.png").pixels), to_levels(paste_back(half).photo.pixels))


@pytest.mark.parametrize("detail", [-0.1, 1.1, float("nan")])
def test_a_detail_outside_its_range_is_refused(models, run, detail):
    for call in (lambda: Options(detail=detail), lambda: blended(models, run, detail=detail)):
        with pytest.raises(HairError, match="from 0 to 1"):
            call()


def test_another_seed_draws_the_same_haircut_anew(models, run):
    first, again = (run_stages(models, run.source, run.reference, Options(FAST, seed=1)).result for _ in range(2))
    assert torch.equal(first.photo.pixels, again.photo.pixels)
    assert 0.002 < difference(first.photo.pixels, run.result.photo.pixels, first.hair) < 0.06
    assert not ((first.photo.pixels != run.result.photo.pixels) & features_of(run)).any()


@pytest.mark.parametrize("stage", ["source", "reference", "aligned", "inpainted"])
def test_changing_a_stages_latent_changes_the_photo(models, shortened, stage):
    run, other = shortened, shortened.source if stage in ("reference", "aligned") else shortened.reference
    changed = replace(run, **{stage: replace(getattr(run, stage), w=other.w, f=other.f)})
    if stage in ("source", "reference"):
        result = run_stages(models, changed.source, changed.reference, Options(FAST)).result
    else:
        result = paste_back(blended(models, changed))
    moved = (result.photo.pixels - run.result.photo.pixels).abs().amax(1, keepdim=True)
    assert (moved > 3 / 255).sum() > 1000 and not (moved * features_of(run)).any()


def test_each_preview_shows_what_its_stage_passes_on(run, shortened):
    head, objective = run.source.head, run.objective
    assert torch.equal(preview(head), head.image) and torch.equal(preview(run.source), head.image)

    theirs, hair = run.reference.head, erode(objective.hair, 3) * head.inside
    face, aligned = among(head.labels, Label.FEATURE), preview(run.aligned)
    assert (mean_within(aligned, hair) - mean_within(theirs.image, theirs.hair)).abs().max() < 0.05
    assert mean_within((aligned - blur(aligned, 2)).abs(), hair).mean() > 0.01
    assert difference(aligned, head.image, face) < 0.005

    assert difference(preview(objective), colourise(objective.labels), head.inside) < 0.15

    old, bare = erode((head.hair > 0.5).float(), 3), preview(run.inpainted)
    assert mean_within(bare - head.image, old).mean() > 0.2 and difference(bare, head.image, face) < 0.005

    for one in (run, shortened):
        head = one.source.head
        finished, inside = lift(one.result.photo, head.to_photo, head.image.device)
        assert difference(preview(one.blended), finished, inside * dilate(one.objective.hair, 8)) < 0.015


def test_best_redraws_the_hair_in_steps_and_leaves_the_face(models, run):
    best, tasks = PRESETS["best"], set()
    preset = Preset(
        replace(best.embed, steps=1, feature_steps=1),
        replace(best.align, steps=1, flow_steps=2),
        replace(best.inpaint, steps=1),
        replace(best.blend, steps=2, retouch_steps=1),
    )
    result = run_stages(models, run.source, run.reference, Options(preset), lambda task, *_: tasks.add(task)).result
    assert {"Blending", "Retouching"} <= tasks
    assert 0.002 < difference(result.photo.pixels, run.result.photo.pixels, result.hair) < 0.08
    assert not ((result.photo.pixels != run.source.head.photo.pixels) & features_of(run)).any()


def test_drawn_skin_looks_more_like_the_hidden_skin_than_painted_skin_and_has_as_good_a_tone(models, example):
    levels, lpips = runpy.run_path(HIDDEN_SKIN)["errors"](models, example("grey-crop"), "fast").T.tolist()
    assert lpips[1] < 0.9 * lpips[0] and levels[1] < 1.25 * levels[0]
