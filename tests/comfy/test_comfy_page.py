"""The plugin's panels on the pinned and the newest front end, in both node designs. No test here needs a transfer."""

import io
import re

import numpy as np
import pytest
from gestures import await_loader, choose, drop, edits, has_paint, press, stroke, workflow
from page import opened
from PIL import Image
from playwright.sync_api import expect
from prompts import OURS, PLUGIN, photo_of
from server import newest_front_end
from templates import BLUEPRINT, RESULT, TEMPLATES

from hair_pipeline import SHADES

ALL_IN_ONE, _, COLOUR, PAINTED, *_ = TEMPLATES


@pytest.fixture(scope="module", params=["pinned", "newest"])
def browser(request, comfy):
    if request.param == "newest" and not newest_front_end().is_dir():
        pytest.skip(f"needs the newest front end in {newest_front_end()}: run `make test`")
    with opened(comfy, request.param == "newest") as page:
        pinned = comfy.get("/system_stats").json()["system"]["required_frontend_version"]
        assert (page.tab.evaluate("__COMFYUI_FRONTEND_VERSION__") == pinned) == (request.param == "pinned")
        yield page


@pytest.fixture(params=["classic", "modern"])
def page(request, browser):
    browser.use_design(request.param == "modern")
    with browser.without_complaints(*OURS):
        yield browser


def start_with(page, name, *titles):
    """Open a template without its other nodes, which are slow to draw."""
    whole = workflow(name)
    nodes = [node for node in whole["nodes"] if node.get("title", node["type"]) in titles or node["type"] in titles]
    ids = {node["id"] for node in nodes}
    links = [link for link in whole["links"] if {link[1], link[3]} <= ids]
    kept = {link[0] for link in links}
    for node in nodes:
        for slot in node["inputs"]:
            slot["link"] = slot["link"] if slot["link"] in kept else None
        for slot in node["outputs"]:
            slot["links"] = [number for number in slot["links"] or () if number in kept]
    page.load(whole | {"nodes": nodes, "links": links, "groups": []})


def id_of(page, title):
    return str(page.with_node(title, "node.id"))


def executed(page, title, **output):
    number = id_of(page, title)
    return "executed", {"node": number, "display_node": number, "output": output}


def stopped(page, title, event, **more):
    kind = page.with_node(title, "node.type")
    return event, {"node_id": id_of(page, title), "node_type": kind, "executed": [], **more}


def live_preview(page, title):
    data, number = io.BytesIO(), id_of(page, title)
    Image.new("RGB", (32, 32), "grey").save(data, "JPEG")
    ids = dict.fromkeys(("nodeId", "displayNodeId", "realNodeId"), number)
    return "b_preview_with_metadata", {"blob": list(data.getvalue()), **ids}


def await_pictures(page, title, widths):
    """Wait until ComfyUI's own preview in a node shows pictures of these widths."""
    code = """([title, widths]) => {
        const node = app.rootGraph.nodes.find((one) => one.title === title);
        const shown = LiteGraph.vueNodesMode ? document.querySelectorAll(`[data-node-id="${node.id}"] img`) : node.imgs;
        app.canvas.setDirty(true, true);
        return String([...(shown ?? [])].map((one) => one.naturalWidth)) === String(widths);
    }"""
    page.tab.wait_for_function(code, arg=[title, widths], polling=100)


@pytest.fixture(scope="module")
def file(comfy):
    """A picture 64 pixels wide, for made-up outputs."""
    return {"filename": comfy.upload(Image.new("RGB", (64, 64), "tan"), "temp"), "subfolder": "", "type": "temp"}


def test_the_menu_describes_the_templates_in_order(browser):
    browser.tab.get_by_role("button", name="Templates").first.click()
    cards = browser.tab.locator("[data-testid^='template-workflow-']").filter(has_text=re.compile(r"\d \w|Finish with"))
    expect(cards.filter(has_not=cards)).to_contain_text(list(TEMPLATES), timeout=30_000)
    browser.tab.keyboard.press("Escape")
    cards.first.wait_for(state="hidden")
    listed = browser.tab.evaluate(f"""async () => {{
        const {{ store }} = await import("/extensions/{PLUGIN}/stores.js");
        return store("workflowTemplates").enhancedTemplates.map((one) => [one.name, one.description]);
    }}""")
    assert {name: text for name, text in listed if name in TEMPLATES} == {
        name: build.__doc__ for name, build in TEMPLATES.items()
    }


def test_the_blueprint_has_preset_and_face_on_its_outside(browser):
    start_with(browser, ALL_IN_ONE, "Source", "Reference", RESULT)
    browser.add(BLUEPRINT)
    browser.connect("Source", 0, BLUEPRINT, "source")
    browser.connect("Reference", 0, BLUEPRINT, "reference")
    browser.connect(BLUEPRINT, 0, RESULT, "images")
    browser.set(BLUEPRINT, "preset", "best")
    browser.set(BLUEPRINT, "face", 2)
    inputs = [node["inputs"] for node in browser.prompt().values()]
    assert [one["preset"] for one in inputs if "preset" in one] == ["best"] * 5
    assert sorted(one["face"] for one in inputs if "face" in one) == [0, 2]


def test_a_node_shows_its_latest_run_alone_and_never_grows_for_a_note(page, file):
    node = "Hair Transfer"
    start_with(page, ALL_IN_ONE, "HairTransfer", "HairCompare")
    size = page.with_node(node, "[...node.size]")
    result = executed(page, node, images=[file], hair_notes=["A weak result. " * 40])
    pair = executed(page, "Before and After", hair_pairs=[{"before": file, "after": file}])
    with page.pretending() as tell:
        tell(live_preview(page, node))
        await_pictures(page, node, [32])
        tell(result, pair)
    await_pictures(page, node, [64])
    assert page.with_node(node, "[...node.size]") == pytest.approx(size, abs=1)
    box = page.panel(node, "notes").query_selector("div").bounding_box()
    top, bottom = (page.with_node(node, f"app.canvasPosToClientPos([0, node.pos[1] + {y}])[1]") for y in (0, size[1]))
    assert (top + bottom) / 2 - 30 < box["y"] < box["y"] + box["height"] <= bottom

    with page.pretending() as tell:
        tell(executed(page, node, images=[file], hair_notes=["<b>Another</b>"]))
    assert page.notes(node) == "<b>Another</b>"
    error = {"exception_message": "No face.\n", "exception_type": "HairError", "traceback": []}
    for end, note in (
        (stopped(page, node, "execution_interrupted"), ""),
        (stopped(page, node, "execution_error", **error), "No face."),
    ):
        with page.pretending(end) as tell:
            tell(result, pair, live_preview(page, node))
        assert page.notes(node) == note
        await_pictures(page, node, [])
        expect(page.tab.locator(".hair-comparison img[src]")).to_have_count(0)
    with page.pretending() as tell:
        tell(("executing", id_of(page, node)))
    assert page.notes(node) == ""


def test_strokes_stay_with_their_photo_and_the_editor_outlives_undo(page, file):
    def seen_on(mark):
        layers = {"photo": file, "labels": file, "view": [100, 50, 460, 450], "marks": [mark]}
        with page.pretending() as tell:
            tell(executed(page, "Objective Mask", hair_labels=[layers]))

    start_with(page, PAINTED, "HairObjectiveMask")
    page.look_at("Objective Mask")
    page.set("Objective Mask", "edits", "v1;hair 9 280 200")
    seen_on("1 aa")
    first = edits(page)
    assert first == "v2;photo 1 aa;hair 9 280 200"
    assert has_paint(page)
    seen_on("1 bb")
    assert not has_paint(page)

    stroke(page, "Background", (0.2, 0.5), (0.3, 0.6))
    page.undo()
    assert edits(page) == first
    for brush in ("Remove hair", "Eraser"):
        stroke(page, brush, (0.2, 0.5), (0.3, 0.6))
    (sent,) = (node["inputs"]["edits"] for node in page.prompt().values())
    assert [one.split()[0] for one in sent.removeprefix(f"{first};").split(";")] == ["photo", "remove", "erase"]
    for name, expected in (("Clear", ""), ("Undo", sent), ("Undo", sent.rpartition(";")[0])):
        press(page, name)
        assert edits(page) == expected


def test_a_click_picks_a_face_after_undo_too_but_not_in_the_next_photo(page):
    def cropped():
        # Not through Run: the newest front end drops the outputs of a run that ends before its request is answered.
        output = page.client.run(page.prompt()).outputs[id_of(page, "Crop source")]
        with page.pretending() as tell:
            tell(executed(page, "Crop source", **output))
        return output["hair_faces"][0]["face"]

    start_with(page, PAINTED, "Source", "Crop source", RESULT)
    page.connect("Crop source", 1, RESULT, "images")
    page.set("Source", "example", "two-people")
    page.look_at("Crop source")
    cropped()
    faces = page.tab.locator(".hair-faces").get_by_role("button")
    expect(faces).to_have_text(["1", "2"])
    assert faces.first.bounding_box()["x"] < faces.last.bounding_box()["x"]
    faces.first.click()
    page.undo()
    assert page.get("Crop source", "face") == 0
    faces.last.click()
    expect(faces.last).to_have_attribute("aria-pressed", "true")
    assert cropped() == 2

    page.set("Source", "example", "short-dark")
    assert cropped() == 1
    expect(faces).to_have_text(["1"])
    assert (page.get("Crop source", "face"), page.get("Crop source", "clicked")) == (0, "")


def test_own_photos_arrive_whole_and_failures_are_reported(page, tmp_path):
    cut_out = photo_of("short-dark").resize((88, 112))
    cut_out.putalpha(Image.linear_gradient("L").resize(cut_out.size))
    cut_out.save(tmp_path / "me.png")
    (tmp_path / "letter.jpg").write_text("Dear Ann")
    start_with(page, ALL_IN_ONE, "Source", "Reference", "HairTransfer")
    alerts = page.tab.get_by_role("alert")

    choose(page, tmp_path / "letter.jpg")
    expect(alerts.filter(has_text="Cannot read letter.jpg").last).to_be_visible()
    page.tab.route("**/hair/photo", lambda route: route.abort(), times=1)
    choose(page, tmp_path / "me.png")
    expect(alerts.filter(has_text="upload of me.png failed").last).to_be_visible()

    drop(page, tmp_path / "me.png", page.title_of("Reference"))
    await_loader(page, "Reference")
    page.undo()
    choose(page, tmp_path / "me.png")
    await_loader(page, "Source")
    sent = page.prompt()[id_of(page, "Hair Transfer")]["inputs"]
    assert (sent["source"], sent["transparency"]) == ([id_of(page, "Source"), 0], [id_of(page, "Source"), 1])
    stored = page.client.picture({"filename": page.get("Source", "image"), "type": "input"})
    assert (np.asarray(stored) == np.asarray(cut_out)).all()


def test_a_click_on_a_swatch_chooses_its_shade(page):
    start_with(page, COLOUR, "HairColour")
    page.look_at("Hair Colour")
    swatches = page.panel("Hair Colour", "swatches")
    assert len(swatches.query_selector_all("button")) == len(SHADES)
    swatches.query_selector("[title=copper]").click()
    assert page.get("Hair Colour", "shade") == "copper"
    assert [one.get_attribute("title") for one in swatches.query_selector_all("[aria-pressed=true]")] == ["copper"]
