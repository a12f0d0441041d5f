"""Drive ComfyUI's front end in Chromium."""

import json
import shutil
import uuid
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

VIEWPORT = {"width": 1920, "height": 1080}
PATIENCE = 120_000  # milliseconds
SETTINGS = {"Comfy.TutorialCompleted": True, "Comfy.Minimap.Visible": False, "Comfy.VueNodes.Enabled": False}
# The page reaches no other machine, and draws without an emulated GPU, which would take the cores from ComfyUI.
FLAGS = ["--disable-gpu", "--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@contextmanager
def opened(client, newest=False):
    """Yield ComfyUI's page, in the system's Chromium. `newest` needs probe.py in the server."""
    client.post("/settings", json=SETTINGS).raise_for_status()
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)
        page = Page(browser.new_page(viewport=VIEWPORT), client)
        if newest:
            page.tab.context.add_cookies([{"name": "newest", "value": "yes", "url": client.address}])
        page.visit()
        yield page
        browser.close()


class Page:
    def __init__(self, tab, client):
        self.tab, self.client = tab, client
        self.complaints = []  # console errors and warnings, each with the file that it came from
        tab.set_default_timeout(PATIENCE)
        tab.on("console", self._note)
        tab.on("pageerror", lambda error: self.complaints.append(error.stack or error.message))

    def _note(self, message):
        if message.type in ("error", "warning"):
            self.complaints.append(f"{message.text} at {message.location['url']}")

    @contextmanager
    def without_complaints(self, *words):
        """The page must log no error or warning that holds one of these words."""
        self.complaints.clear()
        yield self
        assert [text for text in self.complaints if any(word in text for word in words)] == []

    def visit(self):
        self.tab.goto(self.client.address)
        self.tab.wait_for_function("() => window.app?.extensionManager?.workflow.activeWorkflow?.isLoaded")
        self.tab.locator("#splash-loader").wait_for(state="hidden")

    def use_design(self, modern):
        """Switch Nodes 2.0 on or off."""
        self.tab.evaluate("(on) => app.extensionManager.setting.set('Comfy.VueNodes.Enabled', on)", modern)
        self.settle()

    def settle(self):
        """Wait until the graph has been drawn and its pictures have arrived."""
        self.tab.evaluate("""async () => {
            app.canvas.setDirty(true, true);
            for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
        }""")
        self.tab.wait_for_function("() => [...document.querySelectorAll('.hair-panel img')].every((i) => i.complete)")

    def load(self, workflow, name="workflow"):
        """Open a workflow in a new tab, and close the others."""
        code = """async ([data, name]) => {
            await app.loadGraphData(data, true, true, name);
            const tabs = app.extensionManager.workflow;
            for (const tab of tabs.openWorkflows.filter((one) => !tabs.isActive(one))) await tabs.closeWorkflow(tab);
        }"""
        self.tab.evaluate(code, [workflow, name])
        self.settle()

    def save(self):
        """The workflow, as Export writes it."""
        return json.loads(self.tab.evaluate("async () => JSON.stringify((await app.graphToPrompt()).workflow)"))

    def prompt(self):
        """What Run would send."""
        return self.tab.evaluate("async () => (await app.graphToPrompt()).output")

    def with_node(self, title, code, value=None):
        """Evaluate the JavaScript `code`, which sees the `node` with this title, and `value`."""
        found = "const node = app.canvas.graph.nodes.find((one) => one.title === title)"
        return self.tab.evaluate(f"([title, value]) => {{ {found}; return {code}; }}", [title, value])

    def get(self, title, widget):
        return self.with_node(title, "node.widgets.find((one) => one.name === value).value", widget)

    def panel(self, title, name):
        """The element of one of a node's panels, which has to be in the page."""
        code = """([title, name]) => app.canvas.graph.nodes.find((one) => one.title === title).widgets
            .map((widget) => widget.element)
            .find((panel) => panel?.isConnected && panel.matches(`.hair-${name}`))"""
        return self.tab.wait_for_function(code, arg=[title, name]).as_element()

    def notes(self, title):
        return self.panel(title, "notes").text_content()

    def set(self, title, widget, value):
        self.with_node(title, f"node.widgets.find((one) => one.name === '{widget}').value = value", value)

    def set_everywhere(self, widget, value):
        self.tab.evaluate(
            """([name, value]) => [app.rootGraph, ...app.rootGraph.subgraphs.values()]
                .flatMap((graph) => graph.nodes)
                .flatMap((node) => node.widgets?.filter((widget) => widget.name === name) ?? [])
                .filter((widget) => widget.value !== value)
                .forEach((widget) => (widget.value = value))""",
            [widget, value],
        )

    def add(self, name):
        """Add a node as a user does: open the search, type its name, choose it and put it down."""
        spot = VIEWPORT["width"] - 300, VIEWPORT["height"] // 2
        self.tab.mouse.move(*spot)
        self.tab.evaluate("app.extensionManager.command.execute('Workspace.SearchBox.Toggle')")
        self.tab.locator("input[role=combobox]:focus").fill(name)
        self.tab.get_by_role("option").filter(has_text=name).first.click()
        self.tab.get_by_role("listbox").wait_for(state="hidden")
        self.tab.mouse.click(*spot)

    def connect(self, origin, output, title, name):
        slot = "node.inputs.findIndex((input) => (input.label ?? input.name) === value[2])"
        code = f"!!node.graph.nodes.find((one) => one.title === value[0]).connect(value[1], node, {slot})"
        assert self.with_node(title, code, [origin, output, name])

    def look_at(self, title):
        self.with_node(title, "void (app.canvas.setZoom(1), app.canvas.centerOnNode(node))")
        self.settle()

    def title_of(self, title):
        """Where in the page a node's title is."""
        return self.with_node(title, "app.canvasPosToClientPos([node.pos[0] + node.size[0] / 2, node.pos[1] - 15])")

    def bypass(self, title):
        """Select a node and press Ctrl+B."""
        self.look_at(title)
        self.tab.mouse.click(*self.title_of(title))
        self.tab.keyboard.press("Control+b")

    def undo(self):
        """Press Ctrl+Z, and wait until the nodes have been made anew."""
        old = self.tab.evaluate_handle("app.rootGraph.nodes[0]")
        self.tab.keyboard.press("Control+z")
        self.tab.wait_for_function("(old) => app.rootGraph.nodes.length && !app.rootGraph.nodes.includes(old)", arg=old)
        self.settle()

    @contextmanager
    def pretending(self, end=("execution_success", {})):
        """Queue a run that never reaches ComfyUI. Yield a way to hand the page its messages, as (type, detail)."""
        code = """([run, events]) => events.forEach(([type, detail]) => {
            if (detail.blob) detail.blob = new Blob([new Uint8Array(detail.blob)], { type: "image/jpeg" });
            const stamped = type === "executing" ? detail : { ...detail, prompt_id: run, jobId: run };
            app.api.dispatchCustomEvent(type, stamped);
        })"""
        answer = {"prompt_id": uuid.uuid4().hex, "number": 0, "node_errors": {}}

        def tell(*events):
            self.tab.evaluate(code, [answer["prompt_id"], [list(event) for event in events]])
            self.settle()

        self.tab.route("**/api/prompt", lambda route: route.fulfill(json=answer), times=1)
        self.tab.evaluate("app.queuePrompt(0)")
        tell(("execution_start", {}))
        try:
            yield tell
        finally:
            tell(end)

    def run(self, status="success"):
        """Press Run, and return what each node shows when it has finished."""
        with self.tab.expect_response(lambda response: response.url.endswith("/api/prompt")) as queued:
            self.tab.get_by_test_id("queue-button").click()
        assert queued.value.ok and not queued.value.json()["node_errors"], queued.value.text()
        number = queued.value.json()["prompt_id"]
        while not (history := self.client.get(f"/history/{number}").json()):
            self.tab.wait_for_timeout(200)
        assert history[number]["status"]["status_str"] == status, history[number]["status"]["messages"][-1]
        self.settle()
        return history[number]["outputs"]
