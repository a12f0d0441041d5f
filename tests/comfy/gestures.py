"""What a user does with the plugin's own panels."""

import base64
import json

from server import ROOT
from templates import on_canvas

from hair_pipeline import canvas


def workflow(name):
    return json.loads((ROOT / "example_workflows" / f"{name}.json").read_text(encoding="utf-8"))


def start(page, name):
    page.load(workflow(name))
    page.set_everywhere("preset", "fast")


def edits(page):
    return page.get("Objective Mask", "edits")


def has_paint(page):
    return page.tab.locator(".hair-edits canvas").evaluate(
        "(sheet) => sheet.getContext('2d').getImageData(0, 0, sheet.width, sheet.height).data.some(Boolean)"
    )


def press(page, name):
    page.tab.locator(".hair-edits").get_by_role("button", name=name, exact=True).click()


def stroke(page, brush, *points):
    """Drag a brush through points that are given as shares of the face crop."""
    press(page, brush)
    box = page.tab.locator(".hair-edits canvas").bounding_box()
    scale = box["width"] / canvas.WIDTH
    for index, point in enumerate(points):
        x, y = (number * scale for number in on_canvas(*point))
        page.tab.mouse.move(box["x"] + x, box["y"] + y)
        if index == 0:
            page.tab.mouse.down()
    page.tab.mouse.up()


def choose(page, path):
    """Press "Use my own photo" on the source."""
    with page.tab.expect_file_chooser() as chooser:
        page.panel("Source", "example").query_selector("button").click()
    chooser.value.set_files(path)


def drop(page, path, at):
    """Drag a file from outside onto a point of the page."""
    code = """async ([name, content, [clientX, clientY]]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(atob(content), (letter) => letter.charCodeAt(0))], name));
        const target = document.elementFromPoint(clientX, clientY);
        for (const type of ["dragover", "drop"]) {
            const details = { dataTransfer, clientX, clientY, bubbles: true, cancelable: true };
            target.dispatchEvent(new DragEvent(type, details));
        }
    }"""
    page.tab.evaluate(code, [path.name, base64.b64encode(path.read_bytes()).decode(), at])


def await_loader(page, title):
    code = "(title) => app.rootGraph.nodes.some((node) => node.title === title && node.type === 'LoadImage')"
    page.tab.wait_for_function(code, arg=title)
