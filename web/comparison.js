// Before and After: two photos, and a divider that follows the pointer.

import { addPanel, button, element, frame, onOutput, picture, show } from "./panel.js";

export function addComparison(node) {
  const after = picture({ onload: () => view.shape(after.naturalWidth, after.naturalHeight) });
  const before = picture({ className: "hair-before" });
  const view = frame("Run to compare.", after, before, element("div", { className: "hair-divider" }));
  const counter = element("span");
  const pager = element("div", { className: "hair-tools", hidden: true });
  let pairs = [];
  let at = 0;

  function turnTo(index) {
    at = (index + pairs.length) % pairs.length;
    show(before, pairs[at]?.before);
    show(after, pairs[at]?.after);
    counter.textContent = `${at + 1} of ${pairs.length}`;
  }

  pager.append(
    button("‹", "Previous", () => turnTo(at - 1)),
    counter,
    button("›", "Next", () => turnTo(at + 1)),
  );
  view.box.onpointermove = (event) => {
    const { left, width } = view.box.getBoundingClientRect();
    view.box.style.setProperty("--split", `${(100 * (event.clientX - left)) / width}%`);
  };
  onOutput(node, (output) => {
    pairs = output.hair_pairs ?? [];
    pager.hidden = pairs.length < 2;
    view.wait(!pairs.length);
    turnTo(0);
  });
  addPanel(node, "comparison", [view.room, pager], { getMinHeight: () => 260 });
}
