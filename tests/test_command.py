"""The command's own logic. test_end_to_end.py runs it on the real pipeline."""

import os
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path

import pytest
from PIL import Image
from stand_ins import BUG, CTRL_C, NO_FACE, SMALL_FACE, TOO_BIG, grey, level_of

from hair_pipeline.cli import fit
from hair_pipeline.cli import models as models_command
from hair_pipeline.pipeline import Options
from hair_pipeline.weights.catalogue import COMMON

RUN = ("run", "a.png", "b.png", "-o", "out.png")


@pytest.fixture(autouse=True)
def photos(command, stand_in):
    grey("a.png", 100)
    grey("b.png", 200)
    grey("mask.png", 255)


@pytest.mark.parametrize("arguments", [[], ["run"], ["batch"], ["embed"], ["models"], ["fit"], ["evaluate"]])
def test_help_needs_no_torch(arguments):
    finished = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "hair_pipeline", *arguments, "--help"],
        capture_output=True,
        text=True,
    )
    assert finished.stdout.startswith("usage: hair-transfer")
    imported = {line.split("|")[-1].strip() for line in finished.stderr.splitlines()}
    assert "argparse" in imported
    assert not imported & {"torch", "numpy", "PIL"}


def test_run_writes_the_result_with_the_librarys_defaults(command, stand_in):
    assert command(*RUN) == (0, ["Wrote out.png"])
    assert level_of("out.png") == 150
    assert [asdict(options) for options in stand_in.options] == [asdict(Options())]
    assert stand_in.loads == [(None, "compact", None)]


def test_every_flag_reaches_the_library(command, stand_in):
    flags = (
        "--preset fast --face 2 --reference-face 3 --seed 7 --skip align --skip inpaint --take color --color mask.png "
        "--mask mask.png --mask-mode remove --keep-hat --remove-headscarf --models here "
        "--generator mine.pt --device cpu --quiet --detail .25"
    )
    assert command(*RUN, *flags.split()) == (0, [])
    (options,) = stand_in.options
    assert (options.preset, options.face, options.reference_face, options.seed) == ("fast", 2, 3, 7)
    assert (options.skip, options.take, options.detail) == ({"align", "inpaint"}, "colour", 0.25)
    assert options.colour.pixels.min() == options.shape.mask.min() == 1
    assert (options.shape.mode, options.shape.keep_hat, options.shape.remove_headscarf) == ("remove", True, True)
    assert stand_in.loads == [(Path("here"), "mine.pt", "cpu")]


@pytest.mark.parametrize("colour", ["#ff3300", "FF3300"])
def test_a_colour_alone_recolours_the_source(command, stand_in, colour):
    assert command("run", "a.png", "--color", colour, "--face", 2, "-o", "out.png")[0] == 0
    assert stand_in.pairs == [(100, 100)]
    (options,) = stand_in.options
    assert (options.take, options.colour, options.reference_face) == ("colour", (1, 0.2, 0), 2)


def test_notes_are_shown_even_when_quiet(command):
    grey("b.png", SMALL_FACE)
    assert command(*RUN, "-q") == (0, ["note: The face is small."])


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--face 0", "from 1"),
        ("--seed -1", "from 0"),
        ("--color #12345", "neither a file nor a colour"),
        ("--mask-mode add", "needs --mask"),
        ("--detail 1.5", "from 0 to 1"),
        ("--detail nan", "from 0 to 1"),
        ("--preset slow", "invalid choice"),
    ],
)
def test_bad_flags_are_usage_errors(command, flags, message):
    status, lines = command(*RUN, *flags.split())
    assert status == 2
    assert message in lines[-1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run gone.png b.png -o out.png", "gone.png: No such file"),
        ("run a.png . -o out.png", "Is a directory"),
        ("run a.png b.png -o out.png --color red", "red: No such file"),
        ("run a.png b.png -o out.png --mask a.png", "mostly grey"),
        ("run a.png b.png -o out.gif", "must end in"),
        ("run a.png b.png -o a.png/out.png", "not a folder"),
        ("run a.png b.png -o out.png --stages b.png", "not a folder"),
        ("run a.png b.png -o a.png", "overwrite the input a.png"),
        ("run a.png b.png -o new/../b.png", "overwrite the input b.png"),
        ("run a.png b.png -o mask.png --mask mask.png", "overwrite the input mask.png"),
        ("run a.png b.png -o mask.png --color mask.png", "overwrite the input mask.png"),
        ("run clear.png b.png -o out.jpg", "transparency"),
        ("embed a.png -o a.png", "overwrite the input a.png"),
        ("embed a.png -o a.pt", "must end in .safetensors"),
        ("fit --device abacus", "device 'abacus'"),
        ("fit --device cuda:99", "device 'cuda:99'"),
        ("models --generator gone.pt --models .", "no generator 'gone.pt'"),
    ],
)
def test_a_mistake_is_one_line_before_any_model_is_loaded(command, stand_in, arguments, message):
    Image.new("RGBA", (4, 4)).save("clear.png")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, (line,) = command(*arguments.split())
    assert status == 1
    assert line.startswith("error: ")
    assert message in line
    assert stand_in.loads == []
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("level", "expected", "message"), [(NO_FACE, 1, "No face"), (TOO_BIG, 1, "Out of memory"), (CTRL_C, 130, "Interr")]
)
def test_a_failed_run_is_one_line_and_no_file(command, level, expected, message):
    grey("b.png", level)
    status, (line,) = command(*RUN, "--stages", "stages")
    assert status == expected
    assert message in line
    assert sorted(os.listdir()) == ["a.png", "b.png", "mask.png"]


def test_a_full_disk_is_one_line_and_keeps_the_old_result(command, full_disk):
    grey("out.png", 9, "RGB")
    with full_disk():
        assert command(*RUN) == (1, ["error: Cannot write out.png: No space left on device."])
    assert level_of("out.png") == 9


def test_a_fault_in_the_program_keeps_its_traceback(command):
    grey("b.png", BUG)
    with pytest.raises(ZeroDivisionError):
        command(*RUN)


@pytest.mark.parametrize("generator", ["compact", "stylegan2-ffhq"])
def test_models_fetches_what_the_generator_needs(command, monkeypatch, generator):
    fetched = []
    monkeypatch.setattr(models_command, "fetch", lambda name, folder, progress: fetched.append((name, folder)))
    status, lines = command("models", "--models", "here", "--generator", generator)
    assert status == 0
    assert fetched == [(name, Path("here")) for name in (*COMMON, generator)]
    assert "non-commercial" in lines[-1]


def test_fit_passes_its_flags_on(command, monkeypatch):
    calls = []
    monkeypatch.setattr(fit, "fit_generator", lambda *arguments: calls.append(arguments[:5]) or ("heads", "draft"))
    flags = "--models here --generator mine.pt --device cpu --samples 64 --seed 3"
    assert command("fit", *flags.split()) == (0, ["Wrote heads and draft"])
    assert calls == [(Path("here"), "mine.pt", "cpu", 64, 3)]
