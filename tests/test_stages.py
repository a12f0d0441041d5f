"""Each stage's optimisation does what the paper says it does."""

from dataclasses import replace
from functools import cache

import pytest
import torch

from hair_pipeline import PRESETS, HairError, Options, canvas, embed_photo, run_stages
from hair_pipeline.geometry import yaw
from hair_pipeline.hair.attributes import firm_hair
from hair_pipeline.hair.draft import bare_head, draft_of
from hair_pipeline.hair.registration import KNOTS, flow_problem
from hair_pipeline.imaging.filters import resize
from hair_pipeline.imaging.regions import REGIONS, slic
from hair_pipeline.labels import Label
from hair_pipeline.networks.generator import COARSE_ROWS
from hair_pipeline.networks.sketch import POINTS
from hair_pipeline.networks.turner import SIZE
from hair_pipeline.optimize import Problem, optimize
from hair_pipeline.stages.align import align, pose_problem
from hair_pipeline.stages.blend import blend, hair_layer, hair_window
from hair_pipeline.stages.drawing import drawing_problem, encode
from hair_pipeline.stages.embed import code_problem, embed, embed_all, feature_problem
from hair_pipeline.stages.inpaint import inpaint, label_problem
from hair_pipeline.stages.objective import objective_mask
from hair_pipeline.stages.viewer import Viewer

FAST, BALANCED = Options(preset="fast"), PRESETS["balanced"]
TERMS = {
    "code": ("pixel", "perceptual", "label", "prior"),
    "feature": ("pixel", "perceptual", "feature"),
    "pose": ("pose", "local style", "step", "shape"),
    "flow": ("edge", "strain"),
    "label": ("label", "keep"),
    "drawing": ("keep", "hair", "style"),
}


@pytest.fixture(scope="module")
def run(models, example):
    return run_stages(models, example("turned"), example("fringe"), FAST)


@cache
def draft_in(models, run):
    window = hair_window(run.objective)
    layer = hair_layer(models, run.aligned, run.objective, window, 12, 1)
    return draft_of(run.objective, *bare_head(run.objective, run.inpainted.plate), layer, window), window


def drawing_of(models, run):
    draft, window = draft_in(models, run)
    return encode(models, draft, window, run.inpainted.w, window.of(run.inpainted.f), 0)


def problem_of(models, name, run, preset=BALANCED, off=0.1):
    """The stage's problem, with its variables `off` their start so that no term is at its minimum."""
    head, white = run.source.head, models.fitted.space.whiten(run.source.w)
    shift, warp = torch.zeros(1, COARSE_ROWS, 512), run.aligned.warp
    flows, masks = resize(warp.flows, SIZE), [resize(mask, SIZE) for mask in (firm_hair(run.aligned.head), warp.hair)]
    with torch.no_grad():
        problem = {
            "code": lambda: code_problem(models, [head], white, preset.embed),
            "feature": lambda: feature_problem(models, head, white, run.source.f.clone(), preset.embed),
            "pose": lambda: pose_problem(models, run.reference, head, warp.hair, shift, preset.align),
            "flow": lambda: flow_problem(flows, torch.zeros(len(flows), 2, *KNOTS), *masks),
            "label": lambda: label_problem(models, run.source, run.objective, torch.zeros(1, 1, 512), preset.inpaint),
            "drawing": lambda: drawing_problem(drawing_of(models, run), preset.blend, preset.blend.full_size),
        }[name]()
    first = problem.variables[0]
    first += off * torch.randn(first.shape, generator=torch.Generator().manual_seed(0))
    return problem


@pytest.mark.parametrize(("name", "term"), [(name, term) for name, terms in TERMS.items() for term in terms])
def test_each_loss_term_has_a_gradient_that_lowers_it(models, run, name, term):
    problem = problem_of(models, name, run)
    variable = problem.variables[0].requires_grad_()
    terms = problem.terms()
    assert tuple(terms) == TERMS[name]
    (gradient,) = torch.autograd.grad(terms[term], variable)
    assert gradient.abs().max() > 0
    moved = problem_of(models, name, run)  # anew, since a problem may remember its last step
    with torch.no_grad():
        moved.variables[0].sub_(0.01 * gradient / gradient.square().mean().sqrt())
        assert moved.terms()[term] < terms[term]


@pytest.mark.parametrize(
    ("name", "stage"),
    [("code", "embed"), ("feature", "embed"), ("pose", "align"), ("label", "inpaint"), ("drawing", "blend")],
)
def test_more_steps_lower_a_stages_loss(models, run, name, stage):
    def loss(steps):
        problem = problem_of(models, name, run, off=0)
        optimize(problem, steps, getattr(BALANCED, stage).rate)
        return sum(problem.terms().values())

    assert loss(12) < loss(4) < loss(0)


def test_heads_that_share_their_steps_embed_alike_in_any_company(run, models, monkeypatch):
    ours, theirs, settings = run.source.head, run.reference.head, replace(BALANCED.embed, steps=3)

    def codes(*heads, steps=3):
        models.memory.clear()
        return [models.fitted.space.whiten(one.w) for one in embed_all(models, heads, replace(settings, steps=steps))]

    (start,), (single,) = codes(ours, steps=0), codes(ours)
    monkeypatch.setattr("hair_pipeline.stages.embed._together", lambda device: 2)
    (alone,), (first, other), (same_other, second, again) = codes(ours), codes(ours, theirs), codes(theirs, ours, ours)
    models.memory.clear()
    assert all(torch.equal(alone, found) for found in (first, second, again)) and torch.equal(other, same_other)
    assert (alone - single).norm() < 0.3 * (start - single).norm()


def test_the_papers_losses_reach_the_codes_through_a_full_size_render(models, run):
    problem = problem_of(models, "label", run, PRESETS["paper"])
    variable = problem.variables[0].requires_grad_()
    (gradient,) = torch.autograd.grad(problem.terms()["label"], variable)
    assert gradient.isfinite().all() and gradient.abs().max() > 0


def test_embedding_brings_the_real_render_nearer_to_the_photo(run, models):
    photo, viewer = canvas.crop_of(run.source.head.image), Viewer(models, full_size=True)

    def error(steps):
        latent = embed(models, run.source.head, replace(BALANCED.embed, steps=steps))
        return (resize(viewer(latent.w).image, (canvas.CROP,) * 2) - photo).square().mean()

    assert error(12) < 0.7 * error(0)


def test_alignment_brings_the_landmarks_to_the_sources(run, models):
    wanted = run.source.head.landmarks

    def off(latent):
        found = models.faces.in_crop(Viewer(models, full_size=True)(latent.w).image.clamp(0, 1))
        points = found[POINTS, :2] * canvas.CROP / models.generator.size + torch.tensor([canvas.LEFT, canvas.TOP])
        return (points - wanted[POINTS, :2]).norm(dim=1).mean(), abs(yaw(found) - yaw(wanted))

    before, after = off(run.reference), off(align(models, run.reference, run.source, BALANCED.align))
    assert after[0] < min(0.6 * before[0], 4)
    assert after[1] < min(before[1], 6)


@pytest.mark.parametrize(
    ("opposite", "mirror", "custom", "mirrored"),
    [
        (True, "never", False, False),
        (True, "auto", False, True),
        (True, "never", True, True),
        (False, "auto", False, False),
        (False, "always", False, True),
    ],
)
def test_the_reference_is_mirrored_only_when_asked(run, models, opposite, mirror, custom, mirrored):
    photo = run.source.head.photo
    reference = embed_photo(models, replace(photo, pixels=photo.pixels.flip(3)), FAST) if opposite else run.source
    aligned = align(models, reference, run.source, replace(FAST.settings.align, mirror=custom), mirror=mirror)
    assert (yaw(aligned.head.landmarks) * yaw(reference.head.landmarks) < 0) == mirrored


def test_regions_stay_in_the_hair_and_keep_their_numbers(run):
    head = run.reference.head
    image, hair = canvas.crop_of(head.image), canvas.crop_of(head.hair)
    regions, centres = slic(image, hair)
    assert torch.allclose(regions.sum(1, keepdim=True), resize(hair, (32, 32)))
    _, moved = slic(image.roll(8, 3), hair.roll(8, 3), centres)
    assert torch.cdist(moved[:, 3:], centres[:, 3:]).argmin(1).tolist() == list(range(REGIONS))


def test_the_objective_keeps_the_face_and_labels_what_the_hair_uncovers(models, run):
    objective = objective_mask(models, run.reference, run.source)
    old = run.reference.head.labels
    assert (objective.labels[old == Label.FEATURE] == Label.FEATURE).all()
    assert not (objective.keep == Label.HAIR).any()
    uncovered = set(objective.labels[(objective.uncovered > 0.9) & (old == Label.HAIR)].tolist())
    assert {Label.SKIN, Label.BACKGROUND} <= uncovered and Label.HAIR not in uncovered


def test_wrong_wiring_says_what_to_connect(models, run):
    with pytest.raises(HairError, match="Connect the source's latent"):
        inpaint(models, run.reference, run.objective, BALANCED.inpaint)
    with pytest.raises(HairError, match="Connect the source's latent"):
        blend(models, run.aligned, run.inpainted, run.objective, BALANCED.blend)
    with pytest.raises(HairError, match="aligned to another head"):
        objective_mask(models, run.reference, run.aligned)


def test_the_loop_stops_early_and_refuses_to_return_nan():
    x, seen = torch.ones(1), []
    problem = Problem("Task", [x], lambda: {"x": x.square().sum()}, enough=("x", 0.1))
    optimize(problem, 100, 0.1, lambda task, done, total, preview: seen.append(done))
    assert x.square() < 0.1 and len(seen) < 20 and seen[-1] == 100
    with pytest.raises(HairError, match="diverged"):
        optimize(Problem("Task", [x], lambda: {"x": (x - 5).sqrt().sum()}), 2, 0.1)
