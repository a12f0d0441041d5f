"""Atomic writes, and names that must stay in their folder."""

import os
from pathlib import Path, PureWindowsPath
from unicodedata import normalize

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hair_pipeline.errors import HairError
from hair_pipeline.io.atomic import atomic, check_destination, remove_abandoned
from hair_pipeline.io.digests import file_digest
from hair_pipeline.io.paths import Inputs, inside, portable


def test_a_file_appears_only_when_it_is_whole(tmp_path):
    path = tmp_path / "new" / "a.png"
    with atomic(path) as temporary:
        temporary.write_text("whole")
        assert temporary.suffix == ".png"
        assert not path.exists()
    assert path.read_text() == "whole"
    assert os.listdir(path.parent) == ["a.png"]


def test_an_interrupted_write_keeps_the_old_file(tmp_path):
    (path := tmp_path / "a").write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic(path) as temporary:
        temporary.write_text("half")
        raise KeyboardInterrupt
    assert path.read_text() == "old"
    assert os.listdir(tmp_path) == ["a"]


def test_a_full_disk_names_the_file(tmp_path, full_disk):
    with full_disk(), pytest.raises(HairError, match=r"a\.png: No space left"), atomic(tmp_path / "a.png") as temporary:
        temporary.write_text("half")
    assert os.listdir(tmp_path) == []


def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "a").touch(0o600)
    with atomic(path) as temporary:
        temporary.write_text("new")
    assert path.stat().st_mode & 0o777 == 0o600


def test_only_our_old_leftovers_are_removed(tmp_path):
    old, fresh, users = (tmp_path / f".partial-{name}.png" for name in ("a" * 32, "b" * 32, "eclipse"))
    for path in (old, fresh, users):
        path.touch()
    for path in (old, users):
        os.utime(path, (0, 0))
    remove_abandoned(tmp_path)
    assert set(tmp_path.iterdir()) == {fresh, users}


def test_impossible_destinations_are_refused_ahead(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(HairError, match="is a folder"):
        check_destination(tmp_path)
    with pytest.raises(HairError, match="file is not a folder"):
        check_destination(tmp_path / "file" / "deep" / "a.png")
    check_destination(tmp_path / "new" / "a.png")
    assert os.listdir(tmp_path) == ["file"]


def test_a_digest_follows_the_contents(tmp_path):
    (path := tmp_path / "a").write_text("abc")
    assert file_digest(path).startswith("ba7816bf")
    with atomic(path) as temporary:
        temporary.write_text("abd")
    assert file_digest(path).startswith("a52d159f")


@pytest.mark.parametrize(
    ("name", "parts"),
    [("a.png", ["a.png"]), ("머리 1/a..b.png", ["머리 1", "a..b.png"]), (r".\sub\a.png", ["sub", "a.png"])],
)
def test_plain_names_stay_as_written(tmp_path, name, parts):
    assert inside(tmp_path, name) == tmp_path.joinpath(*parts)


@pytest.mark.parametrize(
    "name",
    ["../a", "s/../../a", r"..\a", ".. /a", "/a", r"C:\a", "C:a", "s/C:a", r"\\h\s\a", "", " ", ".", "a\0", "x" * 256],
)
def test_names_that_leave_the_folder_or_name_nothing_are_refused(tmp_path, name):
    with pytest.raises(HairError):
        inside(tmp_path, name)


def test_a_link_cannot_lead_out_but_the_folder_may_be_one(tmp_path):
    (folder := tmp_path / "folder").mkdir()
    (folder / "out").symlink_to(tmp_path)
    (tmp_path / "alias").symlink_to(folder)
    with pytest.raises(HairError, match="link"):
        inside(folder, "out/a.png")
    assert inside(tmp_path / "alias", "a.png") == tmp_path / "alias" / "a.png"


@given(st.lists(st.sampled_from(["..", ".", "/", "\\", "a", " ", "C:", "~"]) | st.text(max_size=2), max_size=8))
def test_no_name_leaves_the_folder(tmp_path, pieces):
    try:
        path = inside(tmp_path, "".join(pieces))
    except HairError:
        return
    assert tmp_path.resolve() in path.resolve().parents


def test_an_input_is_protected_under_any_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (photo := tmp_path / "a.png").touch()
    Path("soft.png").symlink_to(photo)
    Path("hard.png").hardlink_to(photo)
    inputs = Inputs([photo, tmp_path / "missing.png"])
    for name in ("a.png", "soft.png", "hard.png", "new/../a.png", "missing.png"):
        with pytest.raises(HairError, match="would overwrite the input"):
            inputs.protect(Path(name))
    inputs.protect(Path("b.png"))


@pytest.mark.parametrize(
    ("name", "kept"),
    [("12:30?.png", "12_30_.png"), ("Jr. /Aux", "Jr/Aux_"), ("com1 .a.png", "com1_ .a.png"), ("console", "console")],
)
def test_a_new_name_is_one_that_windows_takes(tmp_path, name, kept):
    assert inside(tmp_path, name) == tmp_path / kept


@given(
    st.lists(st.sampled_from(["con", "LPT1", ".", " ", *'?*"<>|:/\\']) | st.text(max_size=2), max_size=5).map("".join)
)
def test_any_name_becomes_portable_and_stays_so(name):
    made = portable(name)
    assert portable(made) == made and PureWindowsPath(made).parts == (made,)
    assert made[-1] not in ". " and not set(made) & set('?*"<>|:') and min(made) >= " "
    assert made.split(".")[0].strip(" ").lower() not in ("con", "lpt1") or made[0] == " "


def test_a_file_that_exists_is_found_under_its_own_name(tmp_path):
    for name in ("why?.safetensors", normalize("NFD", "Zoë.safetensors")):
        (tmp_path / name).touch()
        assert inside(tmp_path, normalize("NFC", name)) == tmp_path / name
