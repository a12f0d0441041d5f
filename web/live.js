// What a node shows of a run that is over. ComfyUI keeps its last live preview for good, in place of the finished
// pictures or beneath them, and after a failure it also keeps the outputs of the run before.

import { app } from "../../scripts/app.js";
import { store } from "./stores.js";

/** The key under which ComfyUI holds a node's output and previews. */
export function locator(node) {
  return node.graph.isRootGraph ? String(node.id) : `${node.graph.id}:${node.id}`;
}

/** The subgraph nodes that a path such as "4:7" leads through, and the node that it ends at. None if it is not open. */
export function nodesAlong(path) {
  const nodes = [];
  for (const id of String(path).split(":")) {
    const node = (nodes.length ? nodes.at(-1).subgraph : app.rootGraph)?.getNodeById(id);
    if (!node) return [];
    nodes.push(node);
  }
  return nodes;
}

/** A node, and every node of its graph that depends on it. */
export function withDependants(node) {
  const found = new Set([node]);
  for (const one of found) {
    one.outputs.forEach((_, slot) => one.getOutputNodes(slot)?.forEach((next) => found.add(next)));
  }
  return [...found];
}

export function dropLivePreview(node) {
  store("nodeOutput").revokePreviewsByLocatorId(locator(node));
}

export function dropOutput(node) {
  store("nodeOutput").removeNodeOutputsForNode(node);
  node.imgs = node.images = node.preview = undefined; // the classic design's copies
}

export function setOutput(path, output) {
  store("nodeOutput").setNodeOutputsByExecutionId(path, output);
}
