// Registers the plugin's front end. Every node also runs without it.

import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { addComparison } from "./comparison.js";
import { addEditor } from "./editor.js";
import { addExample } from "./example.js";
import { addFacePicker } from "./faces.js";
import { dropLivePreview, dropOutput, locator, nodesAlong, setOutput, withDependants } from "./live.js";
import { addNotes, announceHiddenNotes, popUp } from "./notes.js";
import { element, remountPanels, showOutput } from "./panel.js";
import { addSwatches } from "./shades.js";
import { presentTemplates } from "./templates.js";

const PANELS = { HairColour: addSwatches, HairCompare: addComparison, HairExamplePhoto: addExample };
const WIDTH = 260;
const ROOM_FOR_NOTES = 60;
const NO_OUTPUT = {};
const shown = new WeakMap(); // each of our nodes, to the output that it last showed

/** Bring our nodes, also those inside subgraphs, up to date with what ComfyUI holds of their last run. */
function refresh(justRan, graph = app.rootGraph) {
  for (const node of graph.nodes) {
    if (node.isSubgraphNode()) refresh(justRan, node.subgraph);
    if (!shown.has(node)) continue;
    const output = app.nodeOutputs[locator(node)] ?? NO_OUTPUT;
    if (shown.get(node) !== output || node === justRan) {
      shown.set(node, output);
      showOutput(node, output, node === justRan);
    }
  }
}

function finished({ detail }) {
  const nodes = nodesAlong(detail.display_node ?? detail.node);
  if (shown.has(nodes.at(-1))) nodes.forEach(dropLivePreview);
  refresh(nodes.at(-1));
  announceHiddenNotes(detail);
}

/** After an error or Cancel, what the node and those after it show is of an earlier run. */
function stopped({ detail }) {
  const nodes = nodesAlong(detail.node_id);
  if (nodes.at(-1)?.comfyClass !== detail.node_type) return; // the run is another tab's
  for (const node of nodes.flatMap(withDependants)) if (shown.has(node)) dropOutput(node);
  if (shown.has(nodes.at(-1))) {
    nodes.forEach(dropLivePreview);
    const message = detail.exception_message?.trim();
    if (message) setOutput(detail.node_id, { hair_error: [message] });
    if (message && nodes.length > 1) popUp("error", message);
  }
  refresh();
}

/** An error does not outlast the start of the node's next run, whether or not that has anything to show. */
function started({ detail: path }) {
  const node = nodesAlong(path).at(-1);
  if (!shown.get(node)?.hair_error) return;
  dropOutput(node);
  refresh();
}

app.registerExtension({
  name: "HairTransfer",
  init() {
    document.head.append(element("link", { rel: "stylesheet", href: new URL("hair.css", import.meta.url) }));
    presentTemplates();
  },
  setup() {
    api.addEventListener("executing", started);
    api.addEventListener("executed", finished);
    api.addEventListener("execution_error", stopped);
    api.addEventListener("execution_interrupted", stopped);
  },
  getCustomWidgets() {
    return {
      HAIR_EDITS: (node, name, [, spec]) => ({ widget: addEditor(node, name, spec.editor), minWidth: 340 }),
      HAIR_FACES: (node, name) => ({ widget: addFacePicker(node, name) }),
    };
  },
  nodeCreated(node) {
    if (!node.constructor.nodeData?.category?.match(/^hair(\/|$)/)) return;
    shown.set(node, NO_OUTPUT);
    PANELS[node.comfyClass]?.(node);
    addNotes(node);
    const [width, height] = node.computeSize();
    node.setSize([Math.max(width, node.size[0], WIDTH), height + ROOM_FOR_NOTES]);
  },
  afterConfigureGraph() {
    refresh();
    requestAnimationFrame(() => app.canvas.graph.nodes.filter((node) => shown.has(node)).forEach(remountPanels));
  },
  onNodeOutputsUpdated: () => refresh(),
});
