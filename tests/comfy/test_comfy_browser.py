"""The front end, in Chromium against a real ComfyUI."""

import json

import numpy as np
import pytest
from page import opened
from playwright.sync_api import expect
from prompts import PLUGIN, changed, levels, photo_of
from server import ROOT
from templates import BLUEPRINT, RESULT, TEMPLATES, on_canvas

from hair_pipeline import canvas

ALL_IN_ONE, FIVE_STAGES, _, PAINTED, _, TWO_PEOPLE, *_ = TEMPLATES


@pytest.fixture(scope="module")
def browser(comfy):
    with opened(comfy) as page:
        yield page


@pytest.fixture
def page(browser):
    """The page, which must log no error or warning about our files or nodes."""
    browser.complaints.clear()
    yield browser
    ours = (PLUGIN, "Hair", "HAIR", "/hair/", "hair_")
    assert [text for text in browser.complaints if any(word in text for word in ours)] == []


def start(page, name):
    page.load(json.loads((ROOT / "example_workflows" / f"{name}.json").read_text(encoding="utf-8")))
    page.set_everywhere("preset", "fast")


def result(page, outputs):
    return page.client.pixels(outputs[str(page.with_node(RESULT, "node.id"))])[0]


def through_api(page):
    return result(page, page.client.run(page.prompt()).outputs)


def source(page):
    return levels(page.with_node("Source", "node.widgets[0].value"))


def edits(page):
    return page.with_node("Objective Mask", "node.widgets.find((widget) => widget.name === 'edits').value")


def stroke(page, brush, *points):
    """Drag a brush through points that are given as shares of the face crop."""
    page.tab.locator(".hair-edits").get_by_role("button", name=brush, exact=True).click()
    box = page.tab.locator(".hair-edits canvas").bounding_box()
    scale = box["width"] / canvas.WIDTH
    for index, point in enumerate(points):
        x, y = (number * scale for number in on_canvas(*point))
        page.tab.mouse.move(box["x"] + x, box["y"] + y, steps=2)
        if index == 0:
            page.tab.mouse.down()
    page.tab.mouse.up()


@pytest.mark.parametrize("name", TEMPLATES)
def test_a_template_opens_from_the_menu_and_runs(page, name):
    page.tab.get_by_role("button", name="Templates").first.click()
    page.tab.get_by_test_id(f"template-workflow-{name}").click()
    page.tab.wait_for_function("(name) => app.extensionManager.workflow.activeWorkflow.filename === name", arg=name)
    page.settle()
    kinds = page.tab.evaluate(
        "app.rootGraph.nodes.map((node) => [node.type, node.type in LiteGraph.registered_node_types])"
    )
    assert sorted(kinds) == sorted([node["kind"], True] for column in TEMPLATES[name]() for node in column["nodes"])
    assert page.tab.locator(".hair-example img:visible").evaluate_all("(all) => all.every((one) => one.naturalWidth)")

    page.set_everywhere("preset", "fast")
    picture, before = through_api(page), source(page)
    assert picture.std() > 20
    if picture.shape == before.shape:
        assert 0.02 < changed(picture, before).mean() < 0.7
    if name == TWO_PEOPLE:
        assert all(half.mean() > 0.02 for half in np.array_split(changed(picture, before), 2, axis=1))


@pytest.mark.parametrize(
    ("title", "kind"), [("Align Target Hair", "HairAlignTarget"), ("Inpaint Source", "HairInpaintSource")]
)
def test_a_stage_can_be_bypassed(page, title, kind):
    start(page, FIVE_STAGES)
    whole = through_api(page)
    page.bypass(title)
    assert kind not in [node["class_type"] for node in page.prompt().values()]
    without = result(page, page.run())
    assert changed(without, source(page)).mean() > 0.02  # it still has new hair
    assert (without != whole).any(-1).mean() > 0.005


def test_painting_changes_the_result_and_survives_a_reload(page):
    start(page, PAINTED)
    page.look_at("Objective Mask")
    page.tab.get_by_role("button", name="Clear", exact=True).click()
    plain = result(page, page.run())
    expect(page.tab.locator(".hair-edits .hair-hint")).to_have_count(0)

    stroke(page, "Hair", (0.35, 0.33), (0.65, 0.33))
    stroke(page, "Hair", (0.35, 0.39), (0.65, 0.39))
    run = page.client.run(page.prompt())
    kinds = {page.prompt()[number]["class_type"] for number in run.ran}
    assert kinds == {"HairObjectiveMask", "HairInpaintSource", "HairBlend", "HairPasteBack", "SaveImage"}
    painted = result(page, run.outputs)
    rows, columns = np.nonzero(np.abs(painted - plain).max(-1) > 50)
    assert len(rows) > 0.002 * plain[..., 0].size
    assert 0.4 < np.median(columns) / plain.shape[1] < 0.6
    assert np.median(rows) / plain.shape[0] < 0.5

    saved, strokes = page.save(), edits(page)
    page.visit()
    start(page, ALL_IN_ONE)
    page.load(saved)
    assert edits(page) == strokes
    assert page.tab.locator(".hair-edits canvas").evaluate(
        "(sheet) => sheet.getContext('2d').getImageData(0, 0, sheet.width, sheet.height).data.some(Boolean)"
    )
    assert (through_api(page) == painted).all()


def test_brushes_eraser_undo_and_clear(page):
    start(page, PAINTED)
    page.look_at("Objective Mask")
    fringe = edits(page)
    for brush in ("Skin", "Background", "Eraser"):
        stroke(page, brush, (0.2, 0.5), (0.3, 0.6))
    added = [one.split()[0] for one in edits(page).removeprefix(f"{fringe};").split(";")]
    assert added == ["skin", "background", "erase"]
    for press, expected in (("Undo", None), ("Undo", None), ("Undo", fringe), ("Clear", ""), ("Undo", fringe)):
        page.tab.locator(".hair-edits").get_by_role("button", name=press).click()
        assert expected in (None, edits(page))


def test_a_click_picks_the_other_face(page):
    start(page, PAINTED)
    page.connect("Crop source", 1, RESULT, "images")
    page.set("Source", "example", "two-people")
    page.set("Crop source", "face", 1)
    page.look_at("Crop source")
    left = result(page, page.run())
    faces = page.tab.locator(".hair-faces").first.get_by_role("button")
    expect(faces).to_have_text(["1", "2"])
    assert faces.first.bounding_box()["x"] < faces.last.bounding_box()["x"]

    faces.last.click()
    expect(faces.last).to_have_attribute("aria-pressed", "true")
    outputs = page.run()
    assert outputs[str(page.with_node("Crop source", "node.id"))]["hair_faces"][0]["face"] == 2
    assert changed(result(page, outputs), left).mean() > 0.1


def choose(page, path):
    with page.tab.expect_file_chooser() as chooser:
        page.tab.get_by_role("button", name="Use my own photo").first.click()
    chooser.value.set_files(path)


def drop(page, path):
    code = """([name, bytes]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([new Uint8Array(bytes)], name, { type: "image/png" }));
        return transfer;
    }"""
    transfer = page.tab.evaluate_handle(code, [path.name, list(path.read_bytes())])
    page.tab.locator(".hair-example img").first.dispatch_event("drop", {"dataTransfer": transfer})


def use_a_small_photo(page, folder, give):
    """Open the all-in-one template, and give it a source with a very small face."""
    small = photo_of("short-dark")
    small.thumbnail((160, 160))
    small.save(folder / "my photo.png")
    start(page, ALL_IN_ONE)
    give(page, folder / "my photo.png")
    page.tab.wait_for_function("() => app.rootGraph.nodes.some((node) => node.type === 'LoadImage')")
    return small


def test_an_own_photo_takes_an_examples_place_and_shows_warning_and_comparison(page, tmp_path):
    small = use_a_small_photo(page, tmp_path, choose)
    assert result(page, page.run()).shape[:2] == small.size[::-1]
    expect(page.tab.locator(".hair-warning").first).to_contain_text("pixels")
    widths = page.tab.locator(".hair-comparison img").evaluate_all("(all) => all.map((one) => one.naturalWidth)")
    assert widths == [small.width] * 2


def test_the_blueprint_does_what_the_all_in_one_does_and_warns_too(page, tmp_path):
    use_a_small_photo(page, tmp_path, drop)
    expected = through_api(page)
    page.add(BLUEPRINT)
    page.with_node("Hair Transfer", "void node.graph.remove(node)")
    page.connect("Source", 0, BLUEPRINT, "source")
    page.connect("Reference", 0, BLUEPRINT, "reference")
    page.connect(BLUEPRINT, 0, RESULT, "images")
    page.connect(BLUEPRINT, 0, "Before and After", "after")
    page.set_everywhere("preset", "fast")
    assert np.abs(result(page, page.run()) - expected).max() <= 1
    expect(page.tab.get_by_role("alert").filter(has_text="pixels")).to_be_visible()
