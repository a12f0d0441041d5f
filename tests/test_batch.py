"""Batches: every pairing, bad rows, resuming, and ranks."""

import os
import signal
import subprocess
import sys
from pathlib import Path
from unicodedata import normalize

import pytest
from PIL import Image
from stand_ins import BUG, CTRL_C, NO_FACE, SMALL_FACE, TOO_BIG, TWO_RANKS, grey, level_of

from hair_pipeline.batch import contact, ledger

FOLDERS = ("batch", "people", "cuts", "-o", "out")
TABLE = ("batch", "pairs.csv", "-o", "out")
RESULTS = {"ann__bob.png": 60, "ann__mop.png": 70, "민지__bob.png": 90, "민지__mop.png": 100}
# The command in a process of its own. It dies like a killed one, in the middle of writing picture $DIE_AT.
PROGRAM = f"""
import itertools, os, signal, sys
sys.path.append({str(Path(__file__).parent)!r})
from stand_ins import StandIn
from hair_pipeline.cli import batch, main, workspace

def fsync(descriptor, calls=itertools.count()):
    if next(calls) == 2 * int(os.environ.get("DIE_AT", 0)) - 1:  # each picture comes after its receipt
        os.kill(os.getpid(), signal.SIGKILL)

pipeline = StandIn()
workspace.load_models, batch.run_stages, os.fsync = pipeline.load_models, pipeline.run_stages, fsync
status = main()
with open(f"rank-{{os.environ.get('RANK')}}.txt", "w") as log:
    log.write(repr(pipeline.pairs))
sys.exit(status)
"""


@pytest.fixture(autouse=True)
def photos(command, stand_in):
    for path, level in {"people/ann.png": 20, "people/민지.JPG": 80, "cuts/bob.png": 100, "cuts/mop.heic": 120}.items():
        grey(path, level)
    for clutter in ("people/._ann.png", "people/Thumbs.db", "cuts/notes.txt"):
        Path(clutter).write_text("not a photo")


def results(folder="out"):
    return {path.relative_to(folder).as_posix(): level_of(path) for path in Path(folder).rglob("[!.]*.png")}


def table(*rows):
    Path("pairs.csv").write_text("\n".join(["source,reference,output", *rows]), encoding="utf-8")


def test_two_folders_make_every_pairing_and_a_contact_sheet(command, monkeypatch):
    cells = []

    def watched(pictures, *arguments, real=contact.sheet):
        cells.extend(round(float(picture.mean()) * 255) for picture in pictures)
        return real(pictures, *arguments)

    monkeypatch.setattr(contact, "sheet", watched)
    status, lines = command(*FOLDERS)
    assert status == 0
    assert "[4/4] 민지__mop.png" in lines
    assert results() == RESULTS
    assert cells == [0, 100, 120, 20, 60, 70, 80, 90, 100]
    with Image.open("out/contact-sheet-1.jpg") as page:
        assert min(page.size) >= 3 * 256


def test_one_photo_may_stand_for_a_folder_and_sheets_have_pages(command):
    for number in range(6):
        grey(f"cuts/{number}.png", 30 + 2 * number)
    assert command("batch", "people/ann.png", "cuts", "-o", "out")[0] == 0
    assert len(results()) == 8
    assert len(list(Path("out").glob("contact-sheet-*.jpg"))) == 2


def test_references_are_reused_in_groups_that_the_embedding_cache_can_hold(command, stand_in):
    for number in range(10):
        grey(f"cuts/{number}.png", 30 + 2 * number)
    assert command(*FOLDERS)[0] == 0
    assert len(set(stand_in.pairs)) == len(stand_in.pairs) == 24
    assert [source for source, _ in stand_in.pairs] == ([20] * 6 + [80] * 6) * 2
    assert len({reference for _, reference in stand_in.pairs[:12]}) == 6


def test_first_takes_the_top_of_a_table(command, stand_in):
    table("people/ann.png,cuts/bob.png,sub/one.png", "people/ann.png,cuts/mop.heic", "gone.png,gone.png")
    assert command(*TABLE, "--first", 2, "--preset", "fast")[0] == 0
    assert results() == {"sub/one.png": 60, "ann__mop.png": 70}
    assert [options.preset for options in stand_in.options] == ["fast", "fast"]


def test_bad_rows_are_listed_at_the_end_and_stop_nothing(command):
    for name, level in {"wall": NO_FACE, "huge": TOO_BIG, "odd": BUG, "small": SMALL_FACE}.items():
        grey(f"{name}.png", level)
    grey("out/input.png", 40, "RGB")
    rows = {
        "wall.png,cuts/bob.png": "No face",
        "huge.png,cuts/bob.png": "Out of memory",
        "odd.png,cuts/bob.png": "ZeroDivisionError",
        "gone.png,cuts/bob.png": "gone.png: No such file",
        "cuts/notes.txt,cuts/bob.png": "not a JPEG",
        "people/ann.png,": "no reference",
        "people/ann.png,cuts/bob.png,../escaped.png": "leads out of",
        f"people/ann.png,cuts/bob.png,{Path.cwd()}/escaped.png": "leads out of",
        "people/ann.png,cuts/bob.png,a.exe": "must end in",
        "people/ann.png,cuts/bob.png,input.png": "overwrite the input",
        "out/input.png,cuts/bob.png,good.png": None,
        "out/input.png, cuts/bob.png,good.png": None,
        "people/ann.png,cuts/bob.png,GOOD.png": "already the output of line 12",
        "small.png,small.png,small.png": None,
    }
    table(*rows)
    status, lines = command(*TABLE)
    assert status == 1
    expected = [(line, cause) for line, cause in enumerate(rows.values(), 2) if cause]
    for shown, (line, cause) in zip(lines[-len(expected) :], expected, strict=True):
        assert shown.startswith(f"error: line {line}: ")
        assert cause in shown
    assert "2 written, 0 already done and 11 failed, in out" in lines
    assert "note: small.png: The face is small." in lines
    assert results() == {"input.png": 40, "good.png": 70, "small.png": SMALL_FACE}
    assert not Path("escaped.png").exists()


def test_an_unreadable_photo_does_not_spoil_the_contact_sheet(command):
    Path("cuts/broken.jpg").write_text("")
    assert command(*FOLDERS)[0] == 1
    assert results() == RESULTS
    assert Path("out/contact-sheet-1.jpg").is_file()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("people -o out", "Give a folder of references"),
        ("people cuts -o people", "taken for inputs"),
        ("people gone -o out", "gone: No such file"),
        ("people empty -o out", "holds no photos"),
        ("people cuts -o cuts/bob.png", "not a folder"),
        ("gone.csv -o out", "gone.csv: No such file"),
    ],
)
def test_a_batch_that_cannot_start_says_why(command, stand_in, arguments, message):
    os.mkdir("empty")
    status, (line,) = command("batch", *arguments.split())
    assert (status, stand_in.loads) == (1, [])
    assert message in line


def test_ctrl_c_stops_the_batch(command, stand_in):
    grey("cuts/cut.png", CTRL_C)
    assert command(*FOLDERS)[0] == 130
    assert results() == {"ann__bob.png": 60}


def test_a_killed_batch_does_only_what_is_left(command, stand_in):
    killed = subprocess.run([sys.executable, "-c", PROGRAM, *FOLDERS], env={**os.environ, "DIE_AT": "3"})
    assert killed.returncode == -signal.SIGKILL
    assert results() == {"ann__bob.png": 60, "ann__mop.png": 70}
    assert command(*FOLDERS)[0] == 0
    assert stand_in.pairs == [(80, 100), (80, 120)]
    assert results() == RESULTS


@pytest.mark.parametrize(
    ("change", "again"),
    [
        (lambda: None, 0),
        (lambda: os.utime("cuts/bob.png"), 0),
        (lambda: grey("cuts/bob.png", 102), 2),
        (lambda: os.remove("out/ann__bob.png"), 1),
        (lambda: grey("mask.png", 254), 4),
        (lambda: grey("colour.png", 50), 4),
        (lambda: Path("heads").write_text("fitted again"), 4),
        (lambda: Path("library/stage.py").write_text("newer"), 4),
    ],
    ids=[
        "nothing",
        "touched",
        "input",
        "deleted",
        "mask",
        "colour",
        "fit",
        "update",
    ],
)
def test_a_result_is_done_only_while_its_files_are_the_same(command, stand_in, monkeypatch, change, again):
    os.mkdir("library")
    monkeypatch.setattr(ledger, "_LIBRARY", Path("library"))
    for path in ("mask.png", "colour.png"):
        grey(path, 255)
    arguments = (*FOLDERS, "--mask", "mask.png", "--color", "colour.png")
    assert command(*arguments)[0] == 0
    change()
    assert command(*arguments)[0] == 0
    assert len(stand_in.pairs) == 4 + again


@pytest.mark.parametrize(
    "flags",
    [
        "--preset fast",
        "--seed 1",
        "--face 1",
        "--reference-face 1",
        "--skip align",
        "--take shape",
        "--color #102030",
        "--mask-mode add",
        "--keep-hat",
        "--remove-headscarf",
        "--generator mine.pt",
    ],
)
def test_a_result_of_other_settings_is_not_done(command, stand_in, flags):
    grey("mask.png", 255)
    table("people/ann.png,cuts/bob.png")
    for extra in ([], flags.split(), flags.split()):
        assert command(*TABLE, "--mask", "mask.png", *extra)[0] == 0
    assert len(stand_in.pairs) == 2


def test_two_ranks_share_the_pairs_and_one_failing_stops_neither():
    grey("people/aaa.png", NO_FACE)
    Path("program.py").write_text(PROGRAM)
    finished = subprocess.run([*TWO_RANKS, "program.py", *FOLDERS], capture_output=True, text=True)
    assert finished.returncode != 0
    assert finished.stderr.count("4 written, 0 already done and 2 failed") == 1, finished.stderr
    assert Path("rank-0.txt").read_text() == "[(1, 100), (1, 120), (20, 100)]"
    assert Path("rank-1.txt").read_text() == "[(20, 120), (80, 100), (80, 120)]"
    assert results() == RESULTS
    assert Path("out/contact-sheet-1.jpg").is_file()


def test_names_that_windows_forbids_are_made_portable(command):
    grey('odd/who? "me" <1>|*:.png', 40)
    table(
        'odd/who? "me" <1>|*:.png,cuts/bob.png',
        "people/ann.png,cuts/bob.png,why?./nul",
        "people/ann.png,cuts/bob.png,Dr. Ann",
        "people/ann.png,cuts/mop.heic,why*/NUL.png",
    )
    status, lines = command(*TABLE)
    assert results() == {"who_ _me_ _1______bob.png": 70, "why_/nul_.png": 60, "Dr. Ann.png": 60}
    assert (status, lines[-1]) == (1, "error: line 5: why*/NUL.png is already the output of line 3.")


@pytest.mark.parametrize(("typed", "stored"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_a_name_finds_its_file_whether_composed_or_not(command, typed, stored):
    grey(normalize(stored, "Zoë/지수.png"), 40)
    table(normalize(typed, "Zoë/지수.png,cuts/bob.png,a"))
    assert (
        command(*TABLE)[0]
        == command("run", normalize(typed, "Zoë/지수.png"), "cuts/bob.png", "-o", "out/b.png")[0]
        == 0
    )
    assert results() == {"a.png": 70, "b.png": 70}


def test_control_characters_do_not_reach_the_terminal(command):
    grey("people/\x1b]0;title\x07\nerror: \x9b\u202e.png", BUG)
    lines = command(*FOLDERS)[1] + command(*FOLDERS, "--no\x1b[2J")[1]
    assert all(line.isprintable() for line in lines)
    assert any(r"\x1b]0;title\x07\nerror: \x9b\u202e.png with bob.png failed" in line for line in lines)
    assert "Traceback (most recent call last):" in lines
