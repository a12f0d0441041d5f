// Registers the plugin's front end. Every node also runs without it.

import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { addComparison } from "./comparison.js";
import { addEditor } from "./editor.js";
import { addExample } from "./example.js";
import { addFacePicker } from "./faces.js";
import { allowLivePreview, hideLivePreview } from "./live.js";
import { announceHiddenNotes, showNotes } from "./notes.js";
import { element, showOutput } from "./panel.js";

const PANELS = { HairCropHead: addFacePicker, HairCompare: addComparison, HairExamplePhoto: addExample };
const WIDTH = 260;
const shown = new WeakMap(); // each of our nodes, to the output that it last showed

/** Bring our nodes, also those inside subgraphs, up to date with what ComfyUI holds of their last run. */
function refresh(graph = app.rootGraph, prefix = "") {
  for (const node of graph.nodes) {
    if (node.isSubgraphNode()) refresh(node.subgraph, `${node.subgraph.id}:`);
    const output = app.nodeOutputs[prefix + node.id];
    if (output && shown.has(node) && shown.get(node) !== output) {
      shown.set(node, output);
      hideLivePreview(node, prefix + node.id);
      showOutput(node, output);
      showNotes(node, output);
    }
  }
}

app.registerExtension({
  name: "HairTransfer",
  init() {
    document.head.append(element("link", { rel: "stylesheet", href: new URL("hair.css", import.meta.url) }));
  },
  setup() {
    api.addEventListener("executed", ({ detail }) => {
      refresh();
      announceHiddenNotes(detail);
    });
    api.addEventListener("executing", ({ detail }) => allowLivePreview(detail));
  },
  getCustomWidgets() {
    return { HAIR_EDITS: (node, name, [, spec]) => ({ widget: addEditor(node, name, spec.editor), minWidth: 340 }) };
  },
  nodeCreated(node) {
    if (!node.constructor.nodeData?.category?.match(/^hair(\/|$)/)) return;
    shown.set(node, null);
    PANELS[node.comfyClass]?.(node);
    const [width, height] = node.computeSize();
    node.setSize([Math.max(width, node.size[0], WIDTH), height]);
  },
  afterConfigureGraph: () => refresh(),
  onNodeOutputsUpdated: () => refresh(),
});
