// What the plugin's widgets share.

import { api } from "../../scripts/api.js";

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
export function address(file) {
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
    ready: () => message.remove(),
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

/** Call `listener` with the list under `key` whenever the node has run. */
export function onOutput(node, key, listener) {
  listeners.set(node, (output) => output[key]?.length && listener(output[key]));
}

export function showOutput(node, output) {
  listeners.get(node)?.(output);
}

/** Call `listener` when the user changes one of ComfyUI's own widgets. */
export function onChange(widget, listener) {
  const earlier = widget.callback;
  widget.callback = function (...values) {
    earlier?.apply(this, values);
    listener();
  };
}
