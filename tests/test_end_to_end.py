"""The command and saved latents on the real pipeline."""

import lzma
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from icc import ADOBE_RGB
from measures import difference, iou
from PIL import ExifTags, Image
from stand_ins import TWO_RANKS, grey

from hair_pipeline import Photo, examples, load_latent, read_photo, save_latent, to_pillow, transfer
from hair_pipeline.io import profiles
from hair_pipeline.io.form import to_levels

SOURCE, REFERENCE = examples.path("short-dark"), examples.path("long-blonde")
QUICK = ("--preset", "fast", "--device", "cpu")
FIXTURES = Path(__file__).with_name("fixtures")


@pytest.fixture(autouse=True)
def loaded_once(models, monkeypatch):
    monkeypatch.setattr("hair_pipeline.cli.workspace.load_models", lambda *arguments: models)


@pytest.fixture(scope="module")
def expected(run):
    return run.result


def assert_is(path, result):
    assert torch.equal(to_levels(read_photo(path).pixels), to_levels(result.photo.pixels))


def test_run_gives_the_librarys_picture_and_the_stages_from_a_photo_stored_sideways(command, expected):
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Artist: "Ann"})
    sideways = to_pillow(read_photo(SOURCE).pixels).transpose(Image.Transpose.ROTATE_90)
    sideways.putalpha(255)
    sideways.save("내 사진.JPG", "PNG", exif=exif, dpi=(300, 300))
    assert command("run", "내 사진.JPG", REFERENCE, "-o", "out.png", "--stages", "stages", *QUICK)[0] == 0
    assert_is("out.png", expected)
    written = read_photo("out.png")
    assert (written.alpha.min(), written.dpi, written.author) == (1, (300, 300), "Ann")
    stages = {path.stem: read_photo(path).pixels for path in Path("stages").glob("*.png")}
    assert len(stages) >= 12
    assert all(picture.std() > 0 for name, picture in stages.items() if name != "mask-uncovered")
    assert torch.equal(to_levels(stages["mask-hair"][:, :1]), to_levels(expected.hair))


def test_saved_latents_give_exactly_the_result_of_fresh_ones(command, models, expected):
    for photo, name in ((SOURCE, "me.safetensors"), (REFERENCE, "cut.safetensors")):
        assert command("embed", photo, "-o", name, *QUICK)[0] == 0
    loaded = [load_latent(name, models) for name in ("me.safetensors", "cut.safetensors")]
    assert torch.equal(transfer(*loaded, models, preset="fast").photo.pixels, expected.photo.pixels)
    assert command("batch", "me.safetensors", "cut.safetensors", "-o", "out", *QUICK)[0] == 0
    assert_is("out/me__cut.png", expected)
    assert Path("out/contact-sheet-1.jpg").is_file()


def hair_colour(result):
    return (result.photo.pixels * result.hair).sum((0, 2, 3)) / result.hair.sum()


def stored(name, models, folder):
    (folder / "cut.safetensors").write_bytes(lzma.decompress((FIXTURES / f"{name}.safetensors.xz").read_bytes()))
    return load_latent(folder / "cut.safetensors", models)


@pytest.mark.parametrize("name", ["format-1", "format-2", "format-2-haircut"])
def test_a_stored_file_still_gives_the_haircut_of_its_photo(models, run, tmp_path, name):
    latent = stored(name, models, tmp_path)
    photo = run.reference if name.endswith("haircut") else latent.head.photo
    saved, fresh = (transfer(run.source, given, models, preset="fast") for given in (latent, photo))
    errors = [difference(one.pixels, fresh.photo.pixels, fresh.hair) for one in (saved.photo, run.source.head.photo)]
    assert errors[0] < errors[1] / 2


def test_a_file_of_format_1_is_a_source_too_and_can_be_saved_anew(models, run, tmp_path):
    latent = stored("format-1", models, tmp_path)
    result = transfer(latent, run.source, models, preset="fast")
    assert result.photo.size == latent.head.photo.size
    assert iou(result.hair.round(), transfer(latent.head.photo, run.source, models, preset="fast").hair.round()) > 0.85
    save_latent(latent, tmp_path / "anew.safetensors")
    assert torch.equal(load_latent(tmp_path / "anew.safetensors", models).head.photo.pixels, latent.head.photo.pixels)


def test_hair_from_a_photo_in_another_profile_keeps_its_colour(models, example):
    red = example("red-waves")
    wide = profiles.convert(red.pixels, None, ADOBE_RGB)
    plain, tagged = (
        transfer(example("short-dark"), photo, models, preset="fast") for photo in (red, Photo(wide, None, ADOBE_RGB))
    )
    colour = hair_colour(plain)
    if_ignored = profiles.convert(colour.view(1, 3, 1, 1), None, ADOBE_RGB).flatten()
    assert tagged.photo.profile is None
    assert (hair_colour(tagged) - colour).norm() < (if_ignored - colour).norm() / 3


def test_no_face_is_one_line_and_no_file(command):
    grey("wall.png", 128)
    arguments = ["run", SOURCE, "wall.png", "-o", "out.png", *QUICK]
    finished = subprocess.run([sys.executable, "-m", "hair_pipeline", *arguments], capture_output=True, text=True)
    assert (finished.returncode, finished.stdout) == (1, "")
    device, line = finished.stderr.splitlines()
    assert device.startswith("Running on the CPU")
    assert "face" in line
    assert "reference" in line.lower()
    assert os.listdir() == ["wall.png"]


def test_two_ranks_make_the_same_pictures_as_one(command):
    Path("pairs.csv").write_text(f"source,reference\n{SOURCE},{REFERENCE}\n{REFERENCE},{SOURCE}\n", encoding="utf-8")
    one_thread = {**os.environ, "OMP_NUM_THREADS": "1"}  # as torchrun sets; threads change the order of sums
    for launcher, folder in (([sys.executable], "one"), (TWO_RANKS, "two")):
        arguments = ["-m", "hair_pipeline", "batch", "pairs.csv", "-o", folder, *QUICK]
        subprocess.run([*launcher, *arguments], env=one_thread, check=True)
    one, two = ({path.name: path.read_bytes() for path in Path(folder).glob("*.png")} for folder in ("one", "two"))
    assert len(one) == 2
    assert one == two
