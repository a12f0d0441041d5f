"""The `paper` preset solves the published problems, and shows the generator's render."""

from dataclasses import replace

import pytest
import torch

from hair_pipeline import PRESETS, Options, Preset, canvas, layers_of, render_of, run_stages
from hair_pipeline.errors import HairError
from hair_pipeline.imaging.filters import erode, mean_within, resize
from hair_pipeline.labels import Label, among
from hair_pipeline.lifting import lift
from hair_pipeline.stages.blend import blend
from hair_pipeline.stages.code_mix import ONLY_THE_CROP, Targets, mix_problem
from hair_pipeline.stages.embed import embed
from hair_pipeline.stages.viewer import Viewer

PAPER = PRESETS["paper"]
BRIEF = Preset(
    PRESETS["fast"].embed,
    *(replace(stage, steps=3, rate=0.08, full_size=False) for stage in (PAPER.align, PAPER.inpaint, PAPER.blend)),
)


@pytest.fixture(scope="module")
def published(models, run):
    return run_stages(models, run.reference, run.source, Options(BRIEF))


def test_the_result_is_the_render_in_the_crop_and_the_photo_beyond_it(models, published):
    head, crop = published.source.head, canvas.crop_mask(torch.device("cpu"))
    shown = lift(published.result.photo, head.to_photo, models.device)[0]
    render = canvas.around(resize(render_of(published.blended), (canvas.CROP,) * 2))
    assert mean_within((shown - render).abs(), erode(crop, 8)).max() < 0.01
    assert ((shown - head.image).abs() * erode(1 - crop, 4)).max() < 1e-4
    assert ONLY_THE_CROP in published.result.notes
    with pytest.raises(HairError, match="no layers"):
        layers_of(published.blended)


def test_no_pixel_of_the_reference_is_carried(models, published):
    aligned, settings = published.aligned, replace(BRIEF.blend, steps=0)
    photo = replace(aligned.head.photo, pixels=1 - aligned.head.photo.pixels)
    negative = replace(aligned, head=replace(aligned.head, photo=photo, image=1 - aligned.head.image))
    first, second = (
        blend(models, published.inpainted, one, published.objective, settings) for one in (aligned, negative)
    )
    assert torch.equal(first.overlay.add, second.overlay.add) and torch.equal(first.w, published.inpainted.w)


def test_the_final_features_come_from_the_three_latents(published):
    objective, f = published.objective, published.blended.f
    hair = resize(objective.hair, canvas.CELLS)[0, 0] > 0.9999
    assert hair.any() and torch.allclose(f[..., hair], published.aligned.f[..., hair], atol=0.02)
    assert torch.equal(f[..., -1, 0], published.source.f[..., -1, 0])


def test_what_is_uncovered_takes_the_labels_of_the_aligned_render(models, published):
    head = published.source.head
    drawn = resize(Viewer(models, full_size=True)(published.aligned.w).logits, (canvas.CROP,) * 2).argmax(1, True)
    hidden = canvas.crop_of(among(head.labels, Label.HAIR)) > among(drawn, Label.HAIR, Label.HAT)
    assert (canvas.crop_of(published.objective.amodal) == drawn)[hidden].float().mean() > 0.95


def test_embedding_starts_from_the_mean_code(models, run):
    latent = embed(models, run.source.head, replace(PAPER.embed, steps=0, feature_steps=0))
    assert models.fitted.space.whiten(latent.w).abs().max() < 0.1


def test_each_term_of_the_blend_moves_its_weights(models, published):
    goal = Targets.of(Viewer(models), published.aligned, published.objective)
    weight = torch.zeros_like(published.source.w).requires_grad_()
    terms = mix_problem(published.inpainted, published.aligned, goal, weight, BRIEF.blend).terms()
    assert tuple(terms) == ("keep", "hair", "style")
    assert all(torch.autograd.grad(term, weight, retain_graph=True)[0].any() for term in terms.values())


def test_a_colour_dyes_the_rendered_hair(models, published):
    settings = replace(BRIEF.blend, steps=0)
    overlay = blend(
        models, published.inpainted, published.aligned, published.objective, settings, (0.7, 0.2, 0.1)
    ).overlay
    red, green, _ = mean_within(overlay.add[:, :3], overlay.hair**4).flatten()
    assert red > 2 * green
