// Build a graph from the columns in templates.py, in ComfyUI's own page, so that it is saved as ComfyUI saves it.
(columns) => {
  const [GAP, PAD, TITLE] = [20, 10, LiteGraph.NODE_TITLE_HEIGHT];
  const graph = app.rootGraph;
  const made = new Map();
  const specs = columns.flatMap((column) => column.nodes);
  const need = (found, what) => {
    if (!found) throw new Error(`Cannot set ${what}`);
    return found;
  };

  for (const spec of specs) {
    const node = need(LiteGraph.createNode(spec.kind), spec.kind);
    node.title = spec.title;
    graph.add(node);
    made.set(spec, node);
    for (const [name, value] of Object.entries(spec.values)) {
      need(node.widgets.find((widget) => widget.name === name), `${spec.title}: ${name}`).value = value;
    }
  }
  for (const [spec, node] of made) {
    for (const [name, [title, output]] of Object.entries(spec.links)) {
      const origin = graph.nodes.find((one) => one.title === title);
      need(origin.connect(output, node, node.findInputSlot(name)), `${spec.title}: ${name}`);
    }
  }

  let [left, bottom] = [0, 0];
  for (const column of columns) {
    const width = Math.max(...column.nodes.map((spec) => spec.size[0]));
    let top = 0;
    for (const spec of column.nodes) {
      const node = made.get(spec);
      node.pos = [left, top + TITLE];
      node.setSize([width, Math.max(spec.size[1], node.computeSize()[1])]);
      top += TITLE + node.size[1] + GAP;
    }
    if (column.group) {
      const group = new LiteGraph.LGraphGroup(column.group);
      graph.add(group);
      group.pos = [left - PAD, -45];
      group.size = [width + 2 * PAD, top - GAP + PAD + 45];
    }
    left += width + 2 * GAP;
    bottom = Math.max(bottom, top);
  }

  // Open with everything in sight, clear of the side bar and the buttons.
  const scale = Math.min(1, (app.canvasEl.clientWidth - 110) / left, (app.canvasEl.clientHeight - 180) / bottom);
  app.canvas.ds.scale = Math.floor(scale * 100) / 100;
  app.canvas.ds.offset = [Math.round(100 / scale), Math.round(45 + 100 / scale)];
}
