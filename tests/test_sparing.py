"""A command replaces only the file that -o names, or files that it wrote and nobody has changed since."""

import hashlib
import json
import os
import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file
from stand_ins import grey, level_of

from hair_pipeline import HairError, models
from hair_pipeline.cli import embed, run
from hair_pipeline.io.outputs import Outputs, protect_model
from hair_pipeline.io.paths import Inputs

BATCH = ("batch", "people", "cuts", "-o", "out")
RESULT = "out/ann__bob.png"


@pytest.fixture(autouse=True)
def photos(command, stand_in):
    for path, level in {"people/ann.png": 20, "others/ann.png": 40, "cuts/bob.png": 100, "cuts/mop.png": 120}.items():
        grey(path, level)


def contents(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).glob("*.*") if path.is_file()}


@pytest.mark.parametrize("retouch", [lambda: grey(RESULT, 7, "RGB"), lambda: Path(RESULT).write_text("layers")])
def test_a_retouched_result_is_spared_and_listed(command, stand_in, retouch):
    command(*BATCH)
    retouch()
    retouched = Path(RESULT).read_bytes()
    status, lines = command(*BATCH, "--seed", 1, "-q")
    assert (status, Path(RESULT).read_bytes(), stand_in.pairs[2:]) == (0, retouched, [(20, 120)])
    assert lines == [
        f"note: ann.png with bob.png: Spared {RESULT}: it has been changed since it was written. "
        "Add --overwrite to replace it."
    ]
    assert command(*BATCH, "--seed", 1, "--overwrite")[0] == 0
    assert (level_of(RESULT), stand_in.pairs[3:]) == (60, [(20, 100)])


def test_a_row_does_not_replace_an_unrelated_photo(command):
    grey("out/dora.jpg", 7, "RGB")
    Path("pairs.csv").write_text("source,reference,output\npeople/ann.png,cuts/bob.png,dora.jpg")
    status, lines = command("batch", "pairs.csv", "-o", "out")
    assert (status, level_of("out/dora.jpg")) == (1, 7)
    assert "0 written, 0 already done, 1 spared and 0 failed, in out" in lines
    assert lines[-1].startswith("error: line 2: Spared out/dora.jpg")


def test_a_file_that_appears_during_the_work_is_spared(command, stand_in, monkeypatch):
    def slow(*arguments):
        grey(RESULT, 7, "RGB")
        return stand_in.run_stages(*arguments)

    monkeypatch.setattr("hair_pipeline.cli.batch.run_stages", slow)
    assert (command(*BATCH)[0], level_of(RESULT)) == (1, 7)


def test_two_batches_in_one_folder_keep_their_results_and_sheets(command):
    command(*BATCH)
    first = contents()
    grey("others/eve.png", 60)
    for _ in range(2):
        status, lines = command("batch", "others", "cuts", "-o", "out")
        assert status == 1 and sum("written from other inputs" in line for line in lines) == 3
    assert first.items() < contents().items()
    assert {path.name for path in contents().keys() - first} == {"eve__bob.png", "eve__mop.png", "contact-sheet-2.jpg"}


def test_a_batch_knows_its_results_after_a_move_or_an_edit_of_its_inputs(command):
    command(*BATCH)
    os.rename("people", "friends")
    assert command("batch", "friends", "cuts", "-o", "out", "--seed", 1)[0] == 0
    grey("friends/ann.png", 60)
    assert command("batch", Path.cwd() / "friends", "cuts", "-o", "out")[0] == 0
    assert level_of(RESULT) == 80


@pytest.mark.parametrize("receipt", [None, b"\xff{", b"[]"])
def test_without_a_sound_receipt_a_file_is_not_ours(command, stand_in, receipt):
    command(*BATCH)
    for path in Path("out/.hair-transfer").iterdir():
        path.unlink() if receipt is None else path.write_bytes(receipt)
    assert (command(*BATCH)[0], len(stand_in.pairs)) == (1, 2)


def test_a_receipt_of_the_first_release_proves_that_we_wrote_a_file(command):
    grey(RESULT, 7, "RGB")
    os.mkdir("out/.hair-transfer")
    receipt = {"output": "ann__bob.png", "recipe": "0", "sha256": hashlib.sha256(Path(RESULT).read_bytes()).hexdigest()}
    name = hashlib.sha256(b'"ann__bob.png"').hexdigest()[:32]
    Path(f"out/.hair-transfer/{name}.json").write_text(json.dumps(receipt))
    assert (command(*BATCH)[0], level_of(RESULT)) == (0, 60)


def test_a_write_that_stops_after_its_receipt_leaves_the_old_file_ours(monkeypatch):
    outputs = Outputs(Path("out"), "test", [], Inputs([]))
    outputs.write("a", b"first")

    def stop(self, target, real=Path.replace):
        if target.name == "a":
            raise KeyboardInterrupt
        real(self, target)

    for text in (b"second", b"third"):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Path, "replace", stop)
            outputs.write("a", text)
    assert outputs.write("a", b"last").read_bytes() == b"last"


def test_stages_spare_a_users_sheet_and_replace_their_own_files(command, stand_in, monkeypatch):
    def with_stages(*arguments):
        made = stand_in.run_stages(*arguments)
        vars(made).update(dict.fromkeys(("reference", "aligned", "objective", "inpainted", "blended")))
        made.source = made.result.photo.pixels
        return made

    monkeypatch.setattr(run, "run_stages", with_stages)
    monkeypatch.setattr(run, "intermediates", lambda models, source, *others: {"source": source})
    grey("out/sheet.png", 7, "RGB")
    for source, level in (("people/ann.png", 60), ("others/ann.png", 70)):
        status, lines = command("run", source, "cuts/bob.png", "-o", "out/mask-hair.png", "--stages", "out", "-q")
        assert (status, level_of("out/sheet.png")) == (0, 7)
        assert level_of("out/01-source.png") == level_of("out/mask-hair.png") == level
        assert [line.split(":")[1] for line in lines] == [" Spared out/sheet.png"]
    command("run", "people/ann.png", "cuts/bob.png", "-o", "a.png", "--stages", "out", "--overwrite")
    assert level_of("out/sheet.png") != 7


@pytest.mark.parametrize(
    "arguments",
    [
        "embed people/ann.png -o out/lora.safetensors",
        "embed people/ann.png -o here/cut-short.safetensors --models here",
        "run people/ann.png cuts/bob.png -o out/ann__bob.png --overwrite",
        "batch people/ann.png cuts/bob.png -o out --overwrite",
    ],
)
def test_no_flag_replaces_a_model(command, monkeypatch, arguments):
    monkeypatch.setattr(embed, "embed_photo", lambda *_: pytest.fail("the work was started"))
    for folder in ("out", "here"):
        os.mkdir(folder)
    save_file({"weight": torch.ones(2)}, "out/lora.safetensors")
    shutil.copy("out/lora.safetensors", RESULT)
    Path("here/cut-short.safetensors").write_bytes(b"\1")
    before = contents() | contents("here")
    status, lines = command(*arguments.split())
    assert status == 1 and "is a model" in lines[-1]
    assert contents() | contents("here") == before


def test_a_saved_latent_is_no_model_even_in_the_models_folder():
    save_file({"w": torch.ones(2)}, "a.safetensors", {"format": "hair-transfer latent"})
    protect_model(Path("a.safetensors"), Path())
    save_file({"w": torch.ones(2)}, "a.safetensors", {"format": "pt"})
    with pytest.raises(HairError, match="is a model"):
        protect_model(Path("a.safetensors"))


@pytest.mark.parametrize("name", ["mine.heads.safetensors", "mine.draft.safetensors"])
def test_fit_does_not_replace_fitted_heads(command, monkeypatch, name):
    class Fitted:
        fitted_path, draft_path = Path("mine.heads.safetensors"), Path("mine.draft.safetensors")

    Path(name).write_text("17 minutes")
    monkeypatch.setattr(models, "_unfitted", lambda *_: Fitted)
    status, (line,) = command("fit")
    assert (status, Path(name).read_text()) == (1, "17 minutes")
    assert name in line
