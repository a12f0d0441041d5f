// What the plugin's widgets share.

import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";

const listeners = new WeakMap();

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function button(text, title, onclick) {
  return element("button", { type: "button", textContent: text, title, onclick });
}

/** The address of a picture that a node has put in ComfyUI's temp folder. */
function address(file) {
  return api.apiURL(`/view?${new URLSearchParams(file)}`);
}

/** A box of a given shape that is as large as its room allows. Its layers lie over one another. */
export function frame(hint, ...layers) {
  const box = element("div", { className: "hair-frame" }, ...layers);
  const message = element("p", { className: "hair-hint", textContent: hint });
  return {
    box,
    room: element("div", { className: "hair-room" }, box, message),
    shape: (width, height) => box.style.setProperty("--aspect", width / height),
    /** Whether the hint shows. */
    wait: (waiting) => (message.hidden = !waiting),
  };
}

/** Lay an element over a rectangle of its parent, which is `width` by `height` in the rectangle's units. */
export function place(child, [left, top, right, bottom], [width, height]) {
  Object.assign(child.style, {
    left: `${(100 * left) / width}%`,
    top: `${(100 * top) / height}%`,
    width: `${(100 * (right - left)) / width}%`,
    height: `${(100 * (bottom - top)) / height}%`,
  });
}

export function picture(properties = {}) {
  return element("img", { alt: "", draggable: false, ...properties });
}

/** Add a widget made of HTML. Unless it is given a value, it is neither saved nor sent. */
export function addPanel(node, name, children, options) {
  const panel = element("div", { className: `hair-panel hair-${name}` }, ...children);
  const serialize = "getValue" in options;
  const widget = node.addDOMWidget(`${serialize ? "" : "hair_"}${name}`, `hair-${name}`, panel, {
    serialize,
    hideOnZoom: false,
    ...options,
  });
  widget.serialize = serialize;
  panel.style.setProperty("--least", `${options.getMinHeight() - 2 * widget.margin}px`);
  return widget;
}

/**
 * Undo makes every node anew, but the modern design keeps showing the panels of the old ones, which reach nothing.
 * Put the new ones in their places.
 */
export function remountPanels(node) {
  const shown = document.querySelector(`.lg-node[data-node-id="${CSS.escape(node.id)}"]`);
  for (const { element: panel } of node.widgets) {
    if (!panel?.classList.contains("hair-panel")) continue;
    const old = shown?.querySelector(`.hair-panel.${panel.classList[1]}`);
    if (old && old !== panel) old.replaceWith(panel);
  }
}

/**
 * Call `listener` with the node's output, which is {} when it has none, and with whether that comes from a run just now
 * rather than back from Undo or another tab.
 */
export function onOutput(node, listener) {
  listeners.set(node, [...(listeners.get(node) ?? []), listener]);
}

export function showOutput(node, output, fresh) {
  for (const listener of listeners.get(node)) listener(output, fresh);
  node.setDirtyCanvas(true, true);
}

/** Show a picture from the temp folder, or none. */
export function show(image, file) {
  if (file) image.src = address(file);
  else image.removeAttribute("src");
}

/** Make changes to the workflow as one step for Undo. */
export function edit(change) {
  app.canvas.emitBeforeChange();
  try {
    change();
  } finally {
    app.canvas.emitAfterChange();
  }
}

/** Set one of ComfyUI's own widgets as a user would. */
export function setWidget(node, widget, value) {
  widget.value = value;
  widget.callback(value);
  node.setDirtyCanvas(true);
}

/** Call `listener` when the user changes one of ComfyUI's own widgets. */
export function onChange(widget, listener) {
  const earlier = widget.callback;
  widget.callback = function (...values) {
    earlier?.apply(this, values);
    listener();
  };
}
