"""Make example_workflows/, subgraphs/ and docs/images/comfyui.png from templates.py, in a real ComfyUI."""

import argparse
import io
import json
import re
import tempfile
import uuid
from pathlib import Path

from client import Client
from page import VIEWPORT, opened
from PIL import Image, ImageOps
from server import ROOT, TINY_MODEL, running
from templates import BLUEPRINT, FINISH, RESULT, TEMPLATES, blueprint

from hair_pipeline import examples
from hair_pipeline.presets import DEFAULT_PRESET, PRESETS

WORKFLOWS = ROOT / "example_workflows"
SCREENSHOT = ROOT / "docs" / "images" / "comfyui.png"
SCREENSHOT_OF = "2 The five stages"
SCREENSHOT_AREA = {"x": 0, "y": 0, "width": VIEWPORT["width"], "height": 840}
EMPTY = {"last_node_id": 0, "last_link_id": 0, "nodes": [], "links": [], "groups": [], "version": 0.4}
SIDE, STRIP, DARK = 480, 120, (32, 32, 36)  # a thumbnail, its strip of input photos, and its background

TO_SUBGRAPH = """([name, inner]) => {
    const graph = app.rootGraph;
    const { node, subgraph } = graph.convertToSubgraph(new Set(graph.nodes.filter((one) => inner.includes(one.title))));
    for (const other of graph.nodes.filter((one) => one !== node)) graph.remove(other);
    node.title = subgraph.name = name;
    for (const seed of subgraph.inputs.slice(2)) subgraph.removeInput(seed);
    ["source", "reference"].forEach((label, i) => subgraph.renameInput(subgraph.inputs[i], label));
    const outputs = ["photo", "hair mask", "uncovered mask", "transparency"];
    outputs.forEach((label, i) => subgraph.renameOutput(subgraph.outputs[i], label));
    const expose = (name, slot, users) => {
        const input = subgraph.addInput(name, users[0].inputs.find((one) => one.name === slot).type);
        for (const user of users) input.connect(user.inputs.find((one) => one.name === slot), user);
    };
    const titled = (title) => subgraph.nodes.filter((one) => one.title === title);
    expose("preset", "preset", subgraph.nodes.filter((one) => one.findInputSlot("preset") >= 0));
    expose("face", "face", titled("Crop source"));
    expose("reference face", "face", titled("Crop reference"));
    expose("transparency", "transparency", titled("Crop source"));
    node.pos = [0, 0];
    node.setSize([320, node.computeSize()[1]]);
}"""


def lay_out(page, name, columns, first_id=0):
    page.load(EMPTY | {"last_node_id": first_id}, name)
    page.tab.evaluate(Path(__file__).with_name("lay_out.js").read_text(), json.loads(json.dumps(columns)))
    page.settle()


def write(path, workflow):
    """Write a workflow with its random ids made stable, so that building again changes nothing."""
    text = json.dumps(workflow, indent=1, ensure_ascii=False)
    for index, random in enumerate(dict.fromkeys(re.findall(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", text))):
        text = text.replace(random, str(uuid.uuid5(uuid.NAMESPACE_OID, f"{path.stem} {index}")))
    path.write_text(text + "\n", encoding="utf-8")


def thumbnail(columns, result):
    """The example photos that go in, beside the picture that comes out."""
    names = [node["values"]["example"] for one in columns for node in one["nodes"] if "example" in node["values"]]
    picture = Image.new("RGB", (SIDE, SIDE), DARK)
    picture.paste(ImageOps.pad(result.convert("RGB"), (SIDE - STRIP, SIDE), color=DARK), (STRIP, 0))
    height = min(SIDE // len(names), STRIP * 4 // 3)
    for index, name in enumerate(names):
        with Image.open(examples.path(name)) as photo:
            top = (SIDE - height * len(names)) // 2 + index * height
            picture.paste(ImageOps.pad(photo, (STRIP - 4, height - 4), color=DARK), (0, top + 2))
    return picture


def build_template(page, name):
    # ComfyUI shows a result in whichever open tab has a node with its id.
    lay_out(page, name, TEMPLATES[name](), first_id=1000 * (list(TEMPLATES).index(name) + 1))
    workflow = page.save()
    workflow["extra"]["description"] = TEMPLATES[name].__doc__
    write(WORKFLOWS / f"{name}.json", workflow)


def build_pictures(page, name, preset):
    """Run the open template for its thumbnail."""
    page.set_everywhere("preset", preset)
    title = "Hair Transfer" if name == FINISH else RESULT  # the model here has random weights
    shown = page.run()[str(page.with_node(title, "node.id"))]
    thumbnail(TEMPLATES[name](), page.client.picture(shown["images"][0])).save(WORKFLOWS / f"{name}.jpg", quality=85)
    if name == SCREENSHOT_OF:
        page.tab.wait_for_timeout(5000)  # for the run's passing messages to go
        with Image.open(io.BytesIO(page.tab.screenshot(clip=SCREENSHOT_AREA))) as screenshot:
            screenshot.convert("RGB").save(SCREENSHOT, optimize=True)


def build_blueprint(page):
    columns = blueprint()
    lay_out(page, BLUEPRINT, columns)
    page.tab.evaluate(TO_SUBGRAPH, [BLUEPRINT, [node["title"] for one in columns[1:-1] for node in one["nodes"]]])
    page.settle()
    workflow = page.save()
    workflow["extra"] = {"BlueprintDescription": "Hair Transfer as its five stages. Open it to paint or tune."}
    write(ROOT / "subgraphs" / f"{BLUEPRINT}.json", workflow)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--pictures", nargs="*", metavar="N", help="run only the templates with these first words, or none"
    )
    parser.add_argument("--preset", choices=PRESETS, default=DEFAULT_PRESET, help="for the pictures")
    args = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as base,
        running(base, plugins={"hair-transfer": ROOT, **TINY_MODEL}) as (address, _),
        opened(Client(address)) as page,
    ):
        build_blueprint(page)
        for name in TEMPLATES:
            build_template(page, name)
            if args.pictures is None or name.split()[0] in args.pictures:
                build_pictures(page, name, args.preset)


if __name__ == "__main__":
    main()
