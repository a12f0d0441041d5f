"""`hair-transfer evaluate`: every method on one real pair, then shares, resuming and the report on made-up scores."""

import csv
import shutil
from dataclasses import replace
from functools import partial
from itertools import combinations

import pytest
import torch
from test_stylegan2 import small_weights

from hair_pipeline import HairError, canvas, examples, read_photo, write_photo
from hair_pipeline.batch.ranks import Ranks
from hair_pipeline.cli import workspace
from hair_pipeline.evaluation import barbershop, loho, scoring, trained
from hair_pipeline.evaluation.aligners import interfacegan
from hair_pipeline.evaluation.groups import LENGTHS, TEXTURES, TONES, hair_length
from hair_pipeline.evaluation.methods import Trial, without_uncovered_labels
from hair_pipeline.evaluation.metrics import look
from hair_pipeline.evaluation.plan import METHODS, BaselineSettings
from hair_pipeline.evaluation.records import PHOTOS, Record
from hair_pipeline.labels import FLESH, Label, among
from hair_pipeline.losses import pose_loss
from hair_pipeline.networks.generator import COARSE_ROWS
from hair_pipeline.networks.sketch import POINTS
from hair_pipeline.networks.stylegan2 import StyleGan2
from hair_pipeline.pipeline import Options, embed_photo, run_stages
from hair_pipeline.presets import PRESETS
from hair_pipeline.stages.code_mix import Targets
from hair_pipeline.stages.crop import crop_head
from hair_pipeline.stages.viewer import Viewer

FAST = PRESETS["fast"]


@pytest.fixture
def evaluate(command, models, monkeypatch):
    monkeypatch.setattr(workspace, "load_models", lambda *_: models)
    return lambda *flags: command("evaluate", "photos", "-o", "out", "--preset", "fast", "--device", "cpu", *flags)


@pytest.fixture(scope="module")
def trial(models, example):
    source, reference = (embed_photo(models, example(name), Options(FAST)) for name in ("long-blonde", "turned"))
    return Trial(models, source, reference, FAST, BaselineSettings(steps=1))


def scores(folder):
    with (folder / "out" / "scores.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_every_method_runs_and_gives_a_result_of_its_own(evaluate, tmp_path):
    (tmp_path / "photos").mkdir()
    for name, person in (("long-blonde", "a"), ("turned", "b")):
        shutil.copy(examples.path(name), tmp_path / "photos" / f"{person}_front.jpg")
    assert evaluate("--pairs", 1, "--baseline-steps", 1)[0] == 0

    rows = {row["method"]: row for row in scores(tmp_path)}
    assert tuple(rows) == METHODS
    measures = {method: [float(row[name]) for name in ("psnr", "shape", "colour")] for method, row in rows.items()}
    assert all(first != second for first, second in combinations(measures.values(), 2))
    assert measures["unchanged"][0] > 58 and all(psnr > 28 for psnr, _, _ in measures.values())  # no square shows
    assert all(
        shape > measures["unchanged"][1] for method, (_, shape, _) in measures.items() if method in ("a", "full")
    )
    report = (tmp_path / "out" / "report.md").read_text("utf-8")
    assert all(
        word in report
        for word in ("DINOv2", "(b) with alignment", "InterFaceGAN", "LOHO", "HairFIT", "StyleFusion", "Model-labelled")
    )
    assert len(list((tmp_path / "out" / "pictures").glob("0001-*.jpg"))) == len(METHODS) + 2
    height, width = read_photo(tmp_path / "out" / "sheet-01.jpg").size
    assert width > 8 * height


def test_the_full_method_is_the_product(models, trial):
    product = run_stages(models, trial.source, trial.reference, Options(FAST)).result.photo
    assert torch.equal(trial.result("full").pixels, product.pixels)


def test_the_ablation_drops_only_the_labels_of_what_was_hidden(trial):
    objective, plain = trial.objective, without_uncovered_labels(trial.objective)
    hidden = (objective.head.labels == Label.HAIR) & (objective.labels != Label.HAIR)
    assert among(objective.labels[hidden], *FLESH, Label.CLOTHES).any()
    assert (plain.labels[hidden] == Label.BACKGROUND).all()
    assert torch.equal(plain.labels == Label.HAIR, objective.labels == Label.HAIR)


def test_interfacegan_turns_the_head_along_one_direction_and_brings_its_own_shape(models, trial):
    source, reference = trial.source.head, trial.reference
    turned = interfacegan(models, reference, source, FAST.align)
    before, after = (
        pose_loss(Viewer(models)(latent.w).sketch.points(), source.landmarks[None, POINTS, :2])
        for latent in (reference, turned)
    )
    assert after < before
    moved = (models.fitted.space.whiten(turned.w) - models.fitted.space.whiten(reference.w))[0, :COARSE_ROWS]
    assert (torch.cosine_similarity(moved, models.fitted.turn[None]).abs() > 0.99).all()
    drawn = Viewer(models, full_size=True)(turned.w).logits.argmax(1) == Label.HAIR
    shape = torch.nn.functional.avg_pool2d(canvas.crop_of(turned.warp.hair), 4)[0] > 0.5
    assert (shape & drawn).sum() / (shape | drawn).sum() > 0.6


def test_every_term_of_the_baselines_has_a_gradient(models, trial, monkeypatch):
    source, aligned, objective = trial.source, trial.aligned, trial.objective
    monkeypatch.setitem(models._modules, "generator", StyleGan2(small_weights(), "small"))  # it renders quickly
    goal = Targets.of(Viewer(models, full_size=True, blocks=3), aligned, objective)
    f, rows = canvas.crop_of(source.f), lambda: torch.zeros_like(source.w)
    for problem in (
        barbershop.segmentation_problem(models, aligned, objective.labels, goal.hair, rows()[:, :COARSE_ROWS]),
        barbershop.appearance_problem(source, aligned, goal, f, rows()),
        loho.loho_problem(source, goal, rows(), loho.Noise(models.generator), second=True),
    ):
        variables = [variable.add_(0.05).requires_grad_() for variable in problem.variables]
        reached = set()
        for name, term in problem.terms().items():
            gradients = torch.autograd.grad(term, variables, retain_graph=True, allow_unused=True)
            moved = {index for index, gradient in enumerate(gradients) if gradient is not None and gradient.any()}
            assert moved, (problem.task, name)
            reached |= moved
        assert len(reached) == len(variables), problem.task


def test_long_hair_is_labelled_longer_than_short_hair(models, example, trial):
    short = crop_head(models, example("short-dark"))
    lengths = [LENGTHS.index(hair_length(head, look(models, head))) for head in (short, trial.source.head)]
    assert lengths[0] < lengths[1]


def test_a_photo_without_a_face_is_named_and_no_report_is_made_up(evaluate, tmp_path, example):
    (tmp_path / "photos").mkdir()
    shutil.copy(examples.path("turned"), tmp_path / "photos")
    write_photo(replace(example("turned"), pixels=torch.full((1, 3, 200, 200), 0.5)), tmp_path / "photos" / "wall.png")
    status, lines = evaluate("--pairs", 2)
    assert status == 1 and sum("wall.png: No face" in line for line in lines) == 2 and "No pair is done" in lines[-1]
    assert not (tmp_path / "out" / "report.md").exists()


@pytest.fixture
def scored(monkeypatch, tmp_path):
    """Twelve people in two views, and a scorer that makes its scores up. Lists the (pair, method) that it is asked."""
    (tmp_path / "photos").mkdir()
    for name in (f"{person}_{view}.jpg" for person in range(12) for view in ("front", "left")):
        (tmp_path / "photos" / name).write_text(name)
    asked = []

    def score(case, methods, models, records, progress):
        features = torch.randn(3, 16, generator=torch.Generator().manual_seed(case.number))
        pictures, odd = torch.zeros(3, 3, 20, 16, dtype=torch.uint8), case.number % 2
        groups = {"hair length": LENGTHS[odd], "hair texture": TEXTURES[0]}
        groups |= {f"skin tone of the {side}": TONES[0] for side in ("source", "reference")}
        records.write(case, PHOTOS, Record({"turn": 30 * odd, **groups}, features, pictures))
        for method in methods:
            asked.append((case.number, method))
            facts = {"psnr": 10 + 20 * odd, "head shape": 0.25 + 0.5 * odd}
            records.write(case, method, Record(facts, features[:1] + (method == "a"), pictures[:1]))

    monkeypatch.setattr(scoring, "score", score)
    return asked


SOME = ("--pairs", 24, "--methods", "a", "loho", "--baseline-pairs", 3)


def test_the_report_splits_by_pose_and_group_and_compares_on_the_same_pairs(evaluate, scored, tmp_path):
    assert evaluate(*SOME)[0] == 0
    lines = (tmp_path / "out" / "report.md").read_text("utf-8").splitlines()
    rows = {tuple(cells[:3]): cells[3:] for line in lines if (cells := line.strip("| ").split(" | "))}
    blend_only = [rows[turn, count, "(a) blend only"] for turn, count in (("all", "24"), ("25° to 50°", "12"))]
    assert [row[3:] for row in blend_only] == [["20.0", "0.500"], ["30.0", "0.750"]]
    assert float(blend_only[0][1].split()[0]) > 1000
    assert rows["all", "3", "Our inpaint and blend"] == ["n/a"] * 3 + ["23.3", "0.583"]
    assert any(line.startswith("| Hair length | medium |") and "| 12 | 0.750 ± 0.000 |" in line for line in lines)
    assert "## Aligners" not in lines and len(list((tmp_path / "out").glob("sheet-*.jpg"))) == 4


def test_a_baseline_without_weights_is_left_out_unless_it_is_named(evaluate, scored, tmp_path, monkeypatch):
    monkeypatch.setattr(trained, "weights_of", partial(trained.weights_of, folder=tmp_path))
    status, lines = evaluate("--pairs", 1)
    assert status == 0 and any("Left out hairfit" in line for line in lines)
    assert {method for _, method in scored} == set(METHODS) - {"hairfit", "stylefusion"}
    status, lines = evaluate("--pairs", 1, "--methods", "stylefusion")
    assert status == 1 and "stylefusion has no weights" in lines[-1]


def test_it_resumes_and_takes_nothing_stale_as_done(evaluate, scored, tmp_path):
    def asked_by(*flags):
        scored.clear()
        assert evaluate(*SOME, *flags)[0] == 0
        return set(scored)

    everything = asked_by()
    assert len(everything) == 2 * 24 + 3 and asked_by() == set()
    assert asked_by("--pairs", 25) == {(25, "a"), (25, "full")}
    (tmp_path / "out" / "records" / "0007-a.safetensors").unlink()
    assert asked_by() == {(7, "a")}
    assert asked_by("--baseline-steps", 2) == {(1, "loho"), (2, "loho"), (3, "loho")}
    truth = next(row for row in scores(tmp_path) if row["truth"] != row["reference"])
    (tmp_path / "photos" / truth["truth"]).write_text("another photo")
    assert {(int(truth["pair"]), "full")} <= asked_by() < everything
    assert asked_by("--preset", "best") == everything


def test_ranks_share_one_folder_and_a_last_call_only_reports(evaluate, scored, tmp_path, monkeypatch):
    monkeypatch.setattr(Ranks, "gather", lambda self, report: None)
    for index in range(3):
        monkeypatch.setattr(Ranks, "__init__", lambda self, i=index: vars(self).update(index=i, count=3, _store=None))
        before = len(scored)
        assert evaluate(*SOME)[0] == 0 and len(scored) - before == 2 * 8 + 1
        assert evaluate(*SOME, "--report-only")[0] == 0
        assert f"{8 * (index + 1)} of 24 pairs are done" in (tmp_path / "out" / "report.md").read_text("utf-8")
    assert len(scored) == len(set(scored)) == len(scores(tmp_path)) == 2 * 24 + 3


def test_a_users_report_and_sheet_are_spared_until_overwrite(evaluate, scored, tmp_path):
    (report := tmp_path / "out" / "report.md").parent.mkdir()
    report.write_text("my notes")
    status, lines = evaluate("--pairs", 2)
    assert (status, report.read_text()) == (1, "my notes")
    assert lines[-1].startswith("error: Spared out/report.md") and scores(tmp_path)
    assert evaluate("--pairs", 2, "--overwrite")[0] == 0 and "2 of 2 pairs" in report.read_text("utf-8")
    (sheet := tmp_path / "out" / "sheet-01.jpg").write_text("marked up")
    status, lines = evaluate("--pairs", 3)
    assert (status, sheet.read_text()) == (0, "marked up") and "3 of 3 pairs" in report.read_text("utf-8")
    assert any(line.startswith("note: Spared out/sheet-01.jpg") for line in lines)


def test_names_stay_text_in_the_scores_and_the_report(evaluate, scored, tmp_path, monkeypatch):
    shutil.rmtree(tmp_path / "photos")
    (tmp_path / "photos").mkdir()
    for name in ("=1+1.jpg", "@a;-b.jpg", "![a](b)<img>\n# c.jpg"):
        (tmp_path / "photos" / name).write_text(name)

    def score(case, *arguments, real=scoring.score):
        if case.source.name.startswith("!"):
            raise HairError("No face.")
        real(case, *arguments)

    monkeypatch.setattr(scoring, "score", score)
    assert evaluate("--pairs", 3)[0] == 1
    assert {row["source"] for row in scores(tmp_path)} == {"'=1+1.jpg", "'@a;'-b.jpg"}
    assert r"!\[a\](b)\<img\>\\n\# c.jpg with" in (tmp_path / "out" / "report.md").read_text("utf-8")
