"""How photos get into ComfyUI: Photo List, and the upload behind "Use my own photo"."""

import io

import numpy as np
import pillow_heif
import pytest
from client import node
from PIL import Image
from prompts import SOURCE, all_in_one, change, changed, described, example, levels, photo_of, shown


@pytest.fixture(scope="module")
def tiled():
    """A HEIC in tiles of 512 pixels, as phones write it."""
    data = io.BytesIO()
    pillow_heif.from_pillow(photo_of(SOURCE)).save(data, quality=80, tile_size=512, enc_params={"preset": "ultrafast"})
    assert b"grid" in data.getvalue()
    return data.getvalue()


def listed(folder, **photos):
    inputs = {f"photos.{name}": link for name, link in photos.items()}
    return {"list": node("HairPhotoList", folder=folder, **inputs), "sizes": described(["list", 0])}


def test_an_uploaded_heic_reaches_load_image_whole(comfy, base, tiled):
    names = [comfy.post("/hair/photo", files={"photo": ("../IMG 1?.HEIC", tiled)}).json()["name"] for _ in range(2)]
    assert [path.name for path in (base / "input").glob("*IMG*")] == names[:1] == names[1:]
    run = comfy.run({"photo": node("LoadImage", image=names[0]), "end": shown(["photo", 0])})
    assert changed(comfy.pixels(run.outputs["end"])[0], levels(SOURCE)).mean() < 0.02


def test_a_list_keeps_every_size_and_follows_its_folder(comfy, base, tiled):
    folder = base / "input" / "my cuts"
    folder.mkdir()
    (folder / "b.HEIC").write_bytes(tiled)
    (folder / "._b.HEIC").write_text("what a Mac leaves beside it")
    (folder / "list.txt").write_text("no photo")
    prompt = listed("my cuts", photo0=["wide", 0]) | {"wide": example("two-people")}
    shapes = [[1, *levels(name).shape] for name in ("two-people", SOURCE)]
    assert np.reshape(comfy.run(prompt).outputs["sizes"]["shape"], (-1, 4)).tolist() == shapes

    Image.new("RGB", (30, 20)).save(folder / "C.png")
    run = comfy.run(prompt)
    assert run.outputs["sizes"]["shape"][-4:] == [1, 20, 30, 3]
    assert run.outputs["list"]["hair_info"] == ["2: b.HEIC", "3: C.png"]

    run = comfy.attempt(change(all_in_one() | prompt, "transfer", reference=["list", 0]))
    assert run.error.startswith("Image 3 of 3: Reference: No face")
    assert "transfer" not in run.steps

    (folder / "d.jpg").write_text("damaged")
    assert "d.jpg" in comfy.attempt(prompt).error


def test_a_folder_cannot_lie_outside_the_input_folder(comfy, base):
    outside = base / "private"
    outside.mkdir()
    Image.new("RGB", (8, 8)).save(outside / "a.png")
    (base / "input" / "door").symlink_to(outside)
    (base / "input" / "links").mkdir()
    (base / "input" / "links" / "a.png").symlink_to(outside / "a.png")
    for name in ("../private", "..\\private", str(outside), "door", "links"):
        assert "leads out" in comfy.attempt(listed(name)).error
    assert "no folder" in comfy.attempt(listed("gone")).error
    assert "no photos" in comfy.attempt(listed("(none)")).error
