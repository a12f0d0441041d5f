// ComfyUI keeps a node's last live preview for good: in place of its finished pictures in the classic node design,
// and beneath them in the modern one. These put it away.

import { app } from "../../scripts/app.js";

function markFinished(id, finished) {
  document.querySelector(`[data-node-id="${CSS.escape(id)}"]`)?.toggleAttribute("data-hair-finished", finished);
}

export function hideLivePreview(node, locator) {
  delete app.nodePreviewImages[locator];
  if (node.graph === app.canvas.graph) markFinished(node.id, true);
}

/** `path` is the id of a node, after those of the subgraph nodes that it lies in. */
export function allowLivePreview(path) {
  markFinished(String(path).split(":").at(-1), false);
}
