"""The nodes hand the controls for references, dyes and one's own hair to the library."""

import numpy as np
import pytest
from client import node
from prompts import REFERENCE, SOURCE, all_in_one, change, five_stages, loaded, only, shown, with_results
from prompts import example as example_node

from hair_pipeline import Dyeing, Look, Restyle, client_sheets, layers_of, restyle, shade, to_pillow, transfer
from hair_pipeline.previews import on_photo


def picture_of(comfy, prompt):
    return comfy.pixels(comfy.run(prompt).outputs["photo"])[0]


def assert_like(picture, result):
    assert np.abs(picture - np.array(to_pillow(result.photo.pixels))).mean() < 0.7


@pytest.mark.parametrize(("make", "name"), [(all_in_one, "transfer"), (five_stages, "align")])
def test_mirror(comfy, models, example, make, name):
    wanted = transfer(example(SOURCE), example(REFERENCE), models, preset="fast", mirror="always")
    assert_like(picture_of(comfy, change(make(), name, mirror="always")), wanted)


def test_the_nearer_of_two_views_is_used(comfy, run):
    prompt = all_in_one(other_views=["view", 0]) | {
        "reference": example_node("turned"),
        "view": example_node(REFERENCE),
    }
    assert_like(picture_of(comfy, prompt), run.result)


def test_a_shade_with_roots_and_strength(comfy, models, example):
    colour = node("HairColour", colour="#000000", shade="copper", roots="espresso", strength=0.7)
    prompt = all_in_one(colour=["colour", 0], take="colour only") | {"colour": colour}
    options = {"take": "colour", "colour": shade("copper"), "dyeing": Dyeing(0.7, shade("espresso"))}
    assert_like(picture_of(comfy, prompt), transfer(example(SOURCE), example(SOURCE), models, preset="fast", **options))


def test_restyle(comfy, models, example):
    prompt = {"source": example_node(REFERENCE), "own": node("HairRestyle", photo=["source", 0], shorten=5, volume=1.3)}
    assert_like(picture_of(comfy, with_results(prompt, "own")), restyle(example(REFERENCE), Restyle(5, 1.3), models))


@pytest.mark.parametrize("make", [all_in_one, five_stages])
def test_a_source_that_shows_hair_alone_comes_out_unchanged(comfy, run, make):
    head = run.reference.head
    wig = to_pillow((head.photo.pixels - 0.5) * on_photo(head, head.hair) + 0.5)
    assert np.abs(picture_of(comfy, make() | {"source": loaded(comfy, wig)}) - np.array(wig)).max() <= 1


@pytest.mark.parametrize(
    ("make", "name", "inputs"),
    [(all_in_one, "transfer", {"take": "fringe only"}), (five_stages, "objective", {"fringe_only": True})],
)
def test_the_fringe_alone(comfy, models, run, make, name, inputs):
    wanted = transfer(run.source, run.reference, models, preset="fast", take="fringe")
    assert_like(picture_of(comfy, change(make(), name, **inputs)), wanted)


def test_layers(comfy, run):
    names = ["plate", "shadow", "hair"]
    prompt = only(five_stages(), **{name: shown(["layers", index]) for index, name in enumerate(names)})
    outputs = comfy.run(prompt | {"layers": node("HairLayers", blended=["blend", 0])}).outputs
    for name, wanted in vars(layers_of(run.blended)).items():
        assert np.abs(comfy.pixels(outputs[name])[0, ..., :3] - np.array(to_pillow(wanted.pixels))).mean() < 0.7
    assert comfy.pixels(outputs["hair"]).shape[-1] == 4


def test_the_clients_page(comfy, run):
    inputs = {"photos": ["transfer", 0], "client": ["source", 0], "references": ["reference", 0], "captions": "Long"}
    prompt = only(all_in_one(), grid=node("HairGrid", **inputs), photo=shown(["grid", 0]))
    (page,) = client_sheets(run.source.head, [Look(run.result.photo, "Long", run.reference.head)])
    assert np.abs(picture_of(comfy, prompt) - np.array(to_pillow(page.pixels))).mean() < 0.2
