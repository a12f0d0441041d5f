// Objective Mask: paint hair, skin and background over the photo.

import { app } from "../../scripts/app.js";
import { addPanel, address, button, element, frame, onOutput, picture, place } from "./panel.js";
import { decode, draw, encode } from "./strokes.js";

const BRUSHES = [
  ["hair", "Hair", "Paint where there should be hair."],
  ["skin", "Skin", "Paint where skin should show."],
  ["background", "Background", "Paint where the background should show."],
  ["erase", "Eraser", "Take your own strokes away."],
];
const LEAST_STEP = 3; // canvas pixels between stored points

export function addEditor(node, name, { version, size: [width, height], maxLength, maxRadius, colours }) {
  const photo = picture();
  const labels = picture({ className: "hair-labels" });
  const sheet = element("canvas", { width, height });
  const ring = element("div", { className: "hair-ring" });
  const layers = element("div", { className: "hair-layers" }, photo, labels, sheet, ring);
  const view = frame("Run once to see the head, then paint on it.", layers);
  const context = sheet.getContext("2d");
  const radius = element("input", { type: "range", min: 1, max: maxRadius, value: 10, title: "Brush size" });
  const showLabels = element("input", { type: "checkbox", checked: true });
  const brushes = BRUSHES.map(([key, text, title]) => {
    const tool = button(text, title, () => pick(key));
    tool.value = key;
    if (key in colours) tool.style.borderBottomColor = `rgb(${colours[key]})`;
    return tool;
  });
  let text = "";
  let cleared = ""; // what Clear took away, for Undo
  let brush;
  let stroke = null; // the one being painted

  const stored = () => (text.length > maxLength ? [] : decode(text));

  function pick(key) {
    brush = key;
    for (const tool of brushes) tool.ariaPressed = tool.value === key;
  }

  function redraw() {
    context.clearRect(0, 0, width, height);
    for (const one of stored()) draw(context, one, colours);
  }

  function zoomTo([left, top, right, bottom]) {
    const [across, down] = [right - left, bottom - top];
    view.shape(across, down);
    place(layers, [-left, -top, width - left, height - top], [across, down]);
  }

  function change(value) {
    app.canvas.emitBeforeChange();
    widget.value = value;
    app.canvas.emitAfterChange();
  }

  function follow(event) {
    const box = sheet.getBoundingClientRect();
    const [x, y] = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    const across = `${(100 * (2 * radius.valueAsNumber + 1)) / width}%`;
    Object.assign(ring.style, { left: `${100 * x}%`, top: `${100 * y}%`, width: across });
    if (!stroke) return;
    const within = (share, length) => Math.min(Math.max(Math.floor(share * length), 0), length - 1);
    const point = [within(x, width), within(y, height)];
    const last = stroke.points.slice(-2);
    if (last.length && Math.hypot(point[0] - last[0], point[1] - last[1]) < LEAST_STEP) return;
    stroke.points.push(...point);
    draw(context, { ...stroke, points: [...last, ...point] }, colours);
  }

  sheet.onpointerdown = (event) => {
    if (event.button !== 0) return;
    sheet.setPointerCapture(event.pointerId);
    stroke = { brush, radius: radius.valueAsNumber, points: [] };
    follow(event);
  };
  sheet.onpointermove = follow;
  sheet.onpointerup = sheet.onpointercancel = () => {
    if (!stroke) return;
    const longer = encode([...stored(), stroke], version);
    stroke = null;
    cleared = "";
    if (longer.length <= maxLength) return change(longer);
    redraw();
    const detail = "The workflow holds no more strokes. Undo some, or connect a mask.";
    app.extensionManager.toast.add({ severity: "warn", summary: "Objective Mask", detail, life: 6000 });
  };
  showLabels.onchange = () => (labels.hidden = !showLabels.checked);

  const undo = button("Undo", "Take back the last stroke.", () => {
    change(text ? encode(stored().slice(0, -1), version) : cleared);
    cleared = "";
  });
  const clear = button("Clear", "Remove every stroke.", () => {
    cleared = text || cleared;
    change("");
  });
  const toggle = element("label", { title: "Show the labels of the last run." }, showLabels, "Labels");
  const rows = [brushes, [radius, toggle, undo, clear]].map((row) =>
    element("div", { className: "hair-tools" }, ...row),
  );
  const widget = addPanel(node, name, [...rows, view.room], {
    getMinHeight: () => 380,
    getValue: () => text,
    setValue(value) {
      text = String(value ?? "");
      redraw();
    },
  });
  onOutput(node, "hair_labels", ([latest]) => {
    photo.src = address(latest.photo);
    labels.src = address(latest.labels);
    zoomTo(latest.view);
    view.ready();
  });
  zoomTo([0, 0, width, height]);
  pick("hair");
  return widget;
}
