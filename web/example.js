// Example Photo: shows the chosen face, and gives way to a Load Image node for a photo of the user's own.

import { api } from "../../scripts/api.js";
import { app } from "../../scripts/app.js";
import { addPanel, button, element, frame, onChange, picture } from "./panel.js";

async function replaceWithPhoto(node, file) {
  const body = new FormData();
  body.append("image", file);
  const response = await api.fetchApi("/upload/image", { method: "POST", body });
  if (!response.ok) {
    const detail = `ComfyUI did not take ${file.name}: ${response.status} ${response.statusText}`;
    app.extensionManager.toast.add({ severity: "error", summary: "Upload failed", detail });
    return;
  }
  const { name } = await response.json();
  const { graph } = node;
  const loader = LiteGraph.createNode("LoadImage");
  app.canvas.emitBeforeChange();
  graph.add(loader);
  loader.pos = [...node.pos];
  loader.setSize([...node.size]);
  if (node.title !== node.constructor.title) loader.title = node.title;
  const choice = loader.widgets.find((widget) => widget.name === "image");
  if (!choice.options.values.includes(name)) choice.options.values.push(name);
  choice.value = name;
  choice.callback(name);
  for (const link of [...graph.links.values()].filter((link) => link.origin_id === node.id)) {
    loader.connect(0, graph.getNodeById(link.target_id), link.target_slot);
  }
  graph.remove(node);
  app.canvas.emitAfterChange();
}

export function addExample(node) {
  const choice = node.widgets.find((widget) => widget.name === "example");
  const photo = picture({ onload: () => view.shape(photo.naturalWidth, photo.naturalHeight) });
  const view = frame("", photo);
  const use = ([file]) => file && replaceWithPhoto(node, file);
  const chooser = element("input", {
    type: "file",
    accept: "image/*",
    hidden: true,
    onchange: () => use(chooser.files),
  });
  const own = button("Use my own photo…", "Or drop a photo on this node.", () => chooser.click());

  function show() {
    if (photo.dataset.example === choice.value) return;
    photo.dataset.example = choice.value;
    photo.src = api.apiURL(`/hair/examples/${encodeURIComponent(choice.value)}`);
  }

  onChange(choice, show);
  const tools = element("div", { className: "hair-tools" }, own, chooser);
  const { element: panel } = addPanel(node, "example", [view.room, tools], { getMinHeight: () => 200, onDraw: show });
  panel.ondragover = (event) => event.preventDefault();
  panel.ondrop = (event) => {
    event.preventDefault();
    event.stopPropagation();
    use(event.dataTransfer.files);
  };
  requestAnimationFrame(show); // by then a workflow that is loading has set the choice
}
