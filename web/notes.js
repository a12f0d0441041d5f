// Errors, warnings and the names of files. They lie over the foot of their node, which therefore never grows.

import { app } from "../../scripts/app.js";
import { addPanel, element, onOutput } from "./panel.js";

const KINDS = { hair_error: "hair-error", hair_notes: "hair-warning", hair_info: "", hair_saved: "" };

export function addNotes(node) {
  const list = element("div", { title: "Click to fold or unfold.", onclick: fold });
  const widget = addPanel(node, "notes", [list], { getMinHeight: () => 0, margin: 0, onDraw: followNode });
  Object.assign(widget, { computeLayoutSize: undefined, computeSize: () => [0, -4] }); // ComfyUI adds 4

  function fold() {
    if (getSelection().isCollapsed) list.classList.toggle("hair-folded");
  }

  function followNode() {
    list.style.setProperty("--foot", `${node.size[1] - widget.y}px`);
    list.style.setProperty("--height", `${node.size[1]}px`);
  }

  onOutput(node, (output) => {
    const lines = Object.entries(KINDS).flatMap(([key, className]) =>
      [...new Set(output[key])].map((text) =>
        element("p", { className, textContent: key === "hair_saved" ? `Saved as ${text}` : text }),
      ),
    );
    list.className = "";
    list.replaceChildren(...lines);
  });
}

export function popUp(severity, detail) {
  app.extensionManager.toast.add({ severity, summary: "Hair Transfer", detail, life: 15000 });
}

let told = { run: null, notes: [] };

/** A node inside a subgraph is out of sight, so its warnings also pop up, each once in a run. */
export function announceHiddenNotes({ display_node: path, output, prompt_id: run }) {
  if (!String(path).includes(":")) return;
  if (told.run !== run) told = { run, notes: [] };
  for (const detail of output?.hair_notes ?? []) {
    if (told.notes.some((note) => detail.endsWith(note))) continue; // Paste Back repeats those of Crop Head
    told.notes.push(detail);
    popUp("warn", detail);
  }
}
