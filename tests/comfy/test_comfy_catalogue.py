"""What ComfyUI lists of the plugin: nodes, tooltips, help pages and templates."""

import json
from dataclasses import asdict

import pytest
from prompts import PLUGIN
from server import ROOT
from templates import TEMPLATES

from hair_pipeline.presets import DEFAULT_PRESET, PRESETS

STAGES = {"HairEmbed": "embed", "HairAlignTarget": "align", "HairInpaintSource": "inpaint", "HairBlend": "blend"}
AROUND = {"HairObjectiveMask", "HairLoadModels", "HairCropHead", "HairPasteBack", "HairSaveLatent", "HairLoadLatent"}


@pytest.fixture(scope="module")
def nodes(comfy):
    listed = comfy.get("/object_info").json()
    return {name: info for name, info in listed.items() if info["python_module"] == f"custom_nodes.{PLUGIN}"}


def inputs(info):
    return {name: spec[1] for kind in ("required", "optional") for name, spec in info["input"].get(kind, {}).items()}


def test_the_public_nodes_load_under_any_folder_name(nodes):
    assert {*STAGES, *AROUND, "HairTransfer"} <= set(nodes)
    assert nodes["HairTransfer"]["input_order"]["required"] == ["source"]
    assert nodes["HairTransfer"]["input_order"]["optional"][:2] == ["reference", "colour"]


def test_every_input_and_output_has_a_tooltip(nodes):
    for name, info in nodes.items():
        assert info["description"], name
        assert all(spec.get("tooltip") for spec in inputs(info).values()), name
        assert len(list(filter(None, info["output_tooltips"]))) == len(info["output"]), name


def test_every_node_has_a_help_page_that_names_its_inputs_and_outputs(comfy, nodes):
    reference = (ROOT / "docs" / "nodes.md").read_text(encoding="utf-8")
    for name, info in nodes.items():
        page = comfy.get(f"/extensions/{PLUGIN}/docs/{name}.md").text
        labels = [spec.get("display_name", key) for key, spec in inputs(info).items()] + info["output_name"]
        assert [label for label in labels if f"`{label}`" not in page] == [], name
        assert f"`{name}`" in reference


@pytest.mark.parametrize(("name", "stage"), STAGES.items())
def test_custom_offers_every_setting_of_its_stage(nodes, name, stage):
    options = {option["key"]: option["inputs"] for option in inputs(nodes[name])["preset"]["options"]}
    assert next(iter(options)) == DEFAULT_PRESET
    assert set(options) == {*PRESETS, "custom"}
    widgets = inputs({"input": options["custom"]})
    defaults = {key: spec["default"] for key, spec in widgets.items()}
    assert defaults | {"method": "ours"} == asdict(getattr(PRESETS[DEFAULT_PRESET], stage))
    assert all(spec["tooltip"] for spec in widgets.values())


def test_seeds_are_fixed(nodes):
    assert {inputs(info)["seed"]["control_after_generate"] for info in nodes.values() if "seed" in inputs(info)} == {
        "fixed"
    }


def test_the_templates_have_thumbnails_and_use_every_node(comfy, nodes):
    assert sorted(comfy.get("/workflow_templates").json()[PLUGIN]) == sorted(TEMPLATES)
    used, ids = set(), []
    for name in TEMPLATES:
        address = f"/api/workflow_templates/{PLUGIN}/{name}"
        assert comfy.get(f"{address}.jpg").headers["Content-Type"] == "image/jpeg"
        placed = json.loads(comfy.get(f"{address}.json").content)["nodes"]
        used |= {node["type"] for node in placed}
        ids += [node["id"] for node in placed]
    assert len(set(ids)) == len(ids)
    assert set(nodes) <= used


def test_only_examples_are_served_as_examples(comfy):
    assert comfy.get("/hair/examples/curly").headers["Content-Type"] == "image/jpeg"
    assert comfy.http.get(f"{comfy.address}/hair/examples/..%2Fexamples%2Fcurly").status_code == 404
