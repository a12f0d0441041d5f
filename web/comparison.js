// Before and After: two photos, and a divider that follows the pointer.

import { addPanel, address, button, element, frame, onOutput, picture } from "./panel.js";

export function addComparison(node) {
  const after = picture({ onload: () => view.shape(after.naturalWidth, after.naturalHeight) });
  const before = picture({ className: "hair-before" });
  const view = frame("Run to compare.", after, before, element("div", { className: "hair-divider" }));
  const counter = element("span");
  const pager = element("div", { className: "hair-tools", hidden: true });
  let pairs = [];
  let at = 0;

  function show(index) {
    at = (index + pairs.length) % pairs.length;
    before.src = address(pairs[at].before);
    after.src = address(pairs[at].after);
    counter.textContent = `${at + 1} of ${pairs.length}`;
  }

  pager.append(
    button("‹", "Previous", () => show(at - 1)),
    counter,
    button("›", "Next", () => show(at + 1)),
  );
  view.box.onpointermove = (event) => {
    const { left, width } = view.box.getBoundingClientRect();
    view.box.style.setProperty("--split", `${(100 * (event.clientX - left)) / width}%`);
  };
  onOutput(node, "hair_pairs", (latest) => {
    pairs = latest;
    pager.hidden = pairs.length === 1;
    view.ready();
    show(0);
  });
  addPanel(node, "comparison", [view.room, pager], { getMinHeight: () => 260 });
}
