// Hair Colour: a swatch for each named shade. A click chooses it.

import { addPanel, button, edit, onChange, setWidget } from "./panel.js";

export function addSwatches(node) {
  const choice = node.widgets.find((widget) => widget.name === "shade");
  const [, { swatches }] = node.constructor.nodeData.input.optional.shade;

  function highlight() {
    for (const swatch of buttons) swatch.ariaPressed = swatch.title === choice.value;
  }

  const buttons = Object.entries(swatches).map(([name, colour]) => {
    const swatch = button("", name, () => edit(() => setWidget(node, choice, name)));
    swatch.style.background = colour;
    return swatch;
  });
  onChange(choice, highlight);
  addPanel(node, "swatches", buttons, { getMinHeight: () => 110, onDraw: highlight });
  requestAnimationFrame(highlight); // by then a workflow that is loading has set the choice
}
