// Warnings about a weak result, and the names of saved files, inside the node.

import { app } from "../../scripts/app.js";
import { addPanel, element } from "./panel.js";

const LINE = 17;
const LETTER = 6.5;
const MOST_HEIGHT = 140; // more than this scrolls

export function showNotes(node, output) {
  const lines = [
    ...(output.hair_notes ?? []).map((text) => element("p", { className: "hair-warning", textContent: text })),
    ...(output.hair_saved ?? []).map((file) => element("p", { textContent: `Saved as ${file}` })),
  ];
  const old = node.widgets?.find((widget) => widget.name === "hair_notes");
  if (old) node.removeWidget(old);
  if (lines.length) {
    const rows = (line) => Math.ceil((line.textContent.length * LETTER) / (node.size[0] - 50));
    const height = () => Math.min(MOST_HEIGHT, 20 + lines.reduce((sum, line) => sum + rows(line) * LINE + 10, 0));
    addPanel(node, "notes", lines, { getMinHeight: height, getMaxHeight: height });
    node.expandToFitContent();
  }
  node.setDirtyCanvas(true, true);
}

let told = { run: null, notes: [] };

/** A node inside a subgraph is out of sight, so its warnings also pop up, each once in a run. */
export function announceHiddenNotes({ display_node: path, output, prompt_id: run }) {
  if (!String(path).includes(":")) return;
  if (told.run !== run) told = { run, notes: [] };
  for (const detail of output?.hair_notes ?? []) {
    if (told.notes.some((note) => detail.endsWith(note))) continue; // Paste Back repeats those of Crop Head
    told.notes.push(detail);
    app.extensionManager.toast.add({ severity: "warn", summary: "Hair Transfer", detail, life: 15000 });
  }
}
