"""The pictures that templates and panels lead to, in Chromium against a real ComfyUI."""

import numpy as np
import pytest
from gestures import await_loader, drop, edits, has_paint, press, start, stroke
from page import opened
from playwright.sync_api import expect
from prompts import OURS, changed, levels, photo_of
from templates import BLUEPRINT, FINISH, RESULT, TEMPLATES

ALL_IN_ONE, FIVE_STAGES, _, PAINTED, _, TWO_PEOPLE, *_ = TEMPLATES


@pytest.fixture(scope="module")
def browser(comfy):
    with opened(comfy) as page:
        yield page


@pytest.fixture
def page(browser):
    with browser.without_complaints(*OURS):
        yield browser


def result(page, outputs):
    return page.client.pixels(outputs[str(page.with_node(RESULT, "node.id"))])[0]


def through_api(page):
    return result(page, page.client.run(page.prompt()).outputs)


def source(page):
    return levels(page.with_node("Source", "node.widgets[0].value"))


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
    outputs = page.client.run(page.prompt()).outputs
    picture, before = result(page, outputs), source(page)
    assert picture.std() > 20
    if picture.shape == before.shape:
        assert 0.02 < changed(picture, before).mean() < 0.7
    if name == FINISH:
        unfinished = page.client.pixels(outputs[str(page.with_node("Hair Transfer", "node.id"))])[0]
        face = np.s_[330:440, 320:384]
        assert (picture != unfinished).any(-1).mean() > 0.01 and (picture[face] == before[face]).all()
    if name == TWO_PEOPLE:
        assert all(half.mean() > 0.02 for half in np.array_split(changed(picture, before), 2, axis=1))


@pytest.mark.parametrize(
    ("title", "kind"), [("Align Target Hair", "HairAlignTarget"), ("Inpaint Source", "HairInpaintSource")]
)
def test_a_stage_can_be_bypassed(page, title, kind):
    start(page, FIVE_STAGES)
    page.set("Source", "example", "fringe")  # so that there is skin to uncover
    page.set("Reference", "example", "turned")
    whole = through_api(page)
    page.bypass(title)
    assert kind not in [node["class_type"] for node in page.prompt().values()]
    without = result(page, page.run())
    assert changed(without, source(page)).mean() > 0.02  # it still has new hair
    assert (without != whole).any(-1).mean() > 0.001


def test_painting_changes_the_result_and_survives_a_reload(page):
    start(page, PAINTED)
    page.look_at("Objective Mask")
    press(page, "Clear")
    plain = result(page, page.run())
    expect(page.tab.locator(".hair-edits .hair-hint")).to_be_hidden()

    stroke(page, "Add hair", (0.35, 0.33), (0.65, 0.33))
    stroke(page, "Add hair", (0.35, 0.39), (0.65, 0.39))
    run = page.client.run(page.prompt())
    kinds = {page.prompt()[number]["class_type"] for number in run.ran}
    assert kinds == {"HairObjectiveMask", "HairInpaintSource", "HairBlend", "HairPasteBack", "HairLayers", "SaveImage"}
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
    assert has_paint(page)
    assert (through_api(page) == painted).all()


def test_the_blueprint_does_what_the_all_in_one_does_and_warns_too(page, tmp_path):
    small = photo_of("short-dark")
    small.thumbnail((160, 160))
    small.save(tmp_path / "my photo.png")
    start(page, ALL_IN_ONE)
    box = page.panel("Source", "example").bounding_box()
    drop(page, tmp_path / "my photo.png", (box["x"] + 50, box["y"] + 50))
    await_loader(page, "Source")
    expected = result(page, page.run())
    assert expected.shape[:2] == small.size[::-1]
    assert "pixels" in page.notes("Hair Transfer")
    widths = page.tab.locator(".hair-comparison img").evaluate_all("(all) => all.map((one) => one.naturalWidth)")
    assert widths == [small.width] * 2

    page.add(BLUEPRINT)
    page.with_node("Hair Transfer", "void node.graph.remove(node)")
    page.connect("Source", 0, BLUEPRINT, "source")
    page.connect("Reference", 0, BLUEPRINT, "reference")
    page.connect(BLUEPRINT, 0, RESULT, "images")
    page.connect(BLUEPRINT, 0, "Before and After", "after")
    page.set(BLUEPRINT, "preset", "fast")
    # On a slow machine, the warning has gone by the end of the run.
    page.tab.evaluate("""() => new MutationObserver(() => {
        const alerts = [...document.querySelectorAll("[role=alert]")];
        window.warned ||= alerts.some((one) => one.innerText.includes("pixels"));
    }).observe(document.body, { childList: true, subtree: true })""")
    assert np.abs(result(page, page.run()) - expected).max() <= 1
    assert page.tab.evaluate("window.warned")
