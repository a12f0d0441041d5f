// Objective Mask: add hair and take it away, over the photo.

import { popUp } from "./notes.js";
import { addPanel, button, edit, element, frame, onOutput, picture, place, show } from "./panel.js";
import { decode, draw, encode } from "./strokes.js";

const SHAPING = [
  ["hair", "Add hair", "Paint where there should be hair."],
  ["remove", "Remove hair", "Paint where there should be none. Whatever lies beneath it shows."],
];
const CORRECTING = [
  ["skin", "Skin", "Where the head under the old hair was guessed too small, make it skin."],
  ["background", "Background", "Where the head under the old hair was guessed too large, make it background."],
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
  const brushes = [...SHAPING, ...CORRECTING].map(([key, text, title]) => {
    const tool = button(text, title, () => pick(key));
    tool.value = key;
    if (key in colours) tool.style.borderBottomColor = `rgb(${colours[key]})`;
    return tool;
  });
  let text = "";
  let cleared = ""; // what Clear took away, for Undo
  let brush;
  let stroke = null; // the one being painted
  let marks = []; // of the faces in the last run; the first is the one that is shown

  const stored = () => (text.length > maxLength ? [] : decode(text));
  const current = () => marks[0] ?? stored().at(-1)?.mark ?? null;
  const applies = (one, mark) => one.mark === null || one.mark === mark;

  function pick(key) {
    brush = key;
    for (const tool of brushes) tool.ariaPressed = tool.value === key;
  }

  function redraw() {
    context.clearRect(0, 0, width, height);
    const mark = current();
    for (const one of stored()) if (applies(one, mark)) draw(context, one, colours);
  }

  function zoomTo([left, top, right, bottom]) {
    const [across, down] = [right - left, bottom - top];
    view.shape(across, down);
    place(layers, [-left, -top, width - left, height - top], [across, down]);
  }

  function change(value) {
    edit(() => (widget.value = value));
  }

  /** Strokes that know no photo belong to the first that they are seen on. */
  function adopt() {
    const strokes = stored();
    if (new Set(marks).size !== 1 || strokes.every((one) => one.mark)) return;
    const tied = encode(strokes.map((one) => ({ ...one, mark: one.mark ?? marks[0] })), version);
    if (tied.length <= maxLength) change(tied);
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
    stroke = { brush, radius: radius.valueAsNumber, points: [], mark: current() };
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
    popUp("warn", "The workflow holds no more strokes. Undo some, or connect a mask.");
  };
  showLabels.onchange = () => (labels.hidden = !showLabels.checked);

  const undo = button("Undo", "Take back the last stroke.", () => {
    const [strokes, mark] = [stored(), current()];
    const last = strokes.findLast((one) => applies(one, mark));
    change(text ? encode(strokes.filter((one) => one !== last), version) : cleared);
    cleared = "";
  });
  const clear = button("Clear", "Remove every stroke, on every photo.", () => {
    cleared = text || cleared;
    change("");
  });
  const toggle = element("label", { title: "Show the labels of the last run." }, showLabels, "Labels");
  const rows = [brushes.slice(0, SHAPING.length), brushes.slice(SHAPING.length), [radius, toggle, undo, clear]].map(
    (row) => element("div", { className: "hair-tools" }, ...row),
  );
  rows[0].classList.add("hair-main");
  const widget = addPanel(node, name, [...rows, view.room], {
    getMinHeight: () => 380,
    getValue: () => text,
    setValue(value) {
      text = String(value ?? "");
      redraw();
    },
  });
  onOutput(node, (output, fresh) => {
    const latest = output.hair_labels?.[0];
    marks = output.hair_labels?.flatMap((one) => one.marks) ?? [];
    show(photo, latest?.photo);
    show(labels, latest?.labels);
    view.wait(!latest);
    if (latest) zoomTo(latest.view);
    if (fresh) adopt();
    redraw();
  });
  zoomTo([0, 0, width, height]);
  pick("hair");
  return widget;
}
