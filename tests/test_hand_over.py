"""Layers, and the pages that a client takes home."""

from dataclasses import replace

import pytest
import torch
from PIL import Image

from hair_pipeline import HairError, Look, Options, Photo, client_sheets, examples, layers_of, read_photo, run_stages
from hair_pipeline.cli import batch
from hair_pipeline.imaging.filters import dilate, erode, mean_within, spread
from hair_pipeline.labels import Label, among
from hair_pipeline.previews import on_photo
from hair_pipeline.stages.paste import paste_back


def stacked(plate, shadow, hair):
    """Premultiplied."""
    return (plate.pixels * shadow.pixels * (1 if plate.alpha is None else plate.alpha)).lerp(hair.pixels, hair.alpha)


@pytest.mark.parametrize("name", ["run", "shortened"])
def test_the_layers_stack_to_the_result(request, name):
    run = request.getfixturevalue(name)
    layers = layers_of(run.blended)
    assert ((stacked(**vars(layers)) - run.result.photo.pixels).abs() > 1 / 255).float().mean() < 1e-4
    assert (layers.hair.alpha - run.result.hair).abs().mean() < 0.002
    assert layers.shadow.pixels.min() < 0.9 and layers.shadow.pixels[..., :8, :8].min() == 1


def test_a_cut_outs_layers_stack_too(run):
    head = run.source.head
    photo = replace(head.photo, alpha=on_photo(head, 1 - among(head.labels, Label.BACKGROUND)))
    blended = replace(run.blended, head=replace(head, photo=photo))
    result = paste_back(blended).photo
    assert (stacked(**vars(layers_of(blended))) - result.pixels * result.alpha).abs().mean() < 1e-4


def test_the_hairs_rim_has_the_hairs_colour(shortened):
    hair = layers_of(shortened.blended).hair
    solid = erode((hair.alpha > 0.98).float(), 2)
    rim = dilate(solid, 8) * (hair.alpha > 0.1) * (hair.alpha < 0.8)
    assert mean_within(hair.pixels - spread(hair.pixels, solid, 4), rim).abs().max() < 0.06


def test_a_dye_has_no_layers(models, run):
    dyed = run_stages(models, run.source, run.source, Options("fast", take="colour", colour=(0.5, 0.2, 0.1)))
    with pytest.raises(HairError, match="no layers"):
        layers_of(dyed.blended)


def test_the_command_writes_layers(run, command):
    photos = examples.path("short-dark"), examples.path("long-blonde")
    assert command("run", *photos, "-o", "out.png", "--preset", "fast", "--device", "cpu", "--layers", "l")[0] == 0
    layers = (read_photo(f"l/{name}.png") for name in ("plate", "shadow", "hair"))
    assert ((stacked(*layers) - read_photo("out.png").pixels).abs() > 2.5 / 255).float().mean() < 1e-4
    assert command("run", photos[0], "--color", "copper", "-o", "out.png", "--layers", "l")[0] == 2


@pytest.mark.parametrize(("count", "pages"), [(0, 0), (3, 1), (8, 1), (9, 2)])
def test_every_look_is_on_a_page_that_prints(run, count, pages):
    green = Photo(torch.tensor([0.0, 1, 0]).view(1, 3, 1, 1).expand(1, 3, 400, 352))
    made = list(client_sheets(run.source.head, (Look(green) for _ in range(count))))
    assert len(made) == pages and all(page.size == (3150, 2400) and page.dpi == (300, 300) for page in made)
    filled = torch.cat([torch.zeros(1, 3, 1, 2400), *(page.pixels for page in made)], 2).diff(dim=1)[0, 0] > 0.99
    corners = filled[1:, 1:] & ~filled[:-1, 1:] & ~filled[1:, :-1]
    assert corners.sum() == count


def test_a_caption_and_an_inset_change_only_their_cell(run):
    def page(*more):
        return next(client_sheets(run.source.head, [Look(run.result.photo, *more)])).pixels

    for changed in (page("Bob") != page(), page("", run.reference.head) != page()):
        assert changed.any() and not changed[..., :1200].any() and not changed[..., 1575:, :].any()


def test_a_batch_restyles_and_makes_each_clients_pages(run, command, tmp_path, monkeypatch):
    captions = []

    def watched(client, looks):
        looks = list(looks)
        captions.extend(look.caption for look in looks)
        return client_sheets(client, looks)

    monkeypatch.setattr(batch, "client_sheets", watched)
    pair = f"{examples.path('short-dark')},{examples.path('long-blonde')}"
    rows = ["source,reference,output,caption", f'{pair},a,"Long, fair"', f"{pair},sheet-short-dark-1.jpg,"]
    (tmp_path / "pairs.csv").write_text("\n".join(rows))
    flags = "--preset", "fast", "--device", "cpu", "--sheet", "--shorten", "4"
    assert command("batch", "pairs.csv", "-o", "out", *flags)[0] == 0
    assert captions == ["Long, fair", "long-blonde"]
    assert ((read_photo("out/a.png").pixels - run.result.photo.pixels).abs() > 0.1).float().mean() > 0.005
    assert read_photo("out/sheet-short-dark-1.jpg").size == run.result.photo.size
    with Image.open("out/sheet-short-dark-2.jpg") as page:
        assert page.size == (2400, 3150) and page.info["dpi"] == (300, 300)
