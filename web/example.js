// Example Photo: shows the chosen face, and gives way to a Load Image node for a photo of the user's own.

import { api } from "../../scripts/api.js";
import { popUp } from "./notes.js";
import { addPanel, button, edit, element, frame, onChange, picture } from "./panel.js";

async function upload(file) {
  const body = new FormData();
  body.append("photo", file);
  const response = await api.fetchApi("/hair/photo", { method: "POST", body, timeoutMs: null }); // it may be large
  if (response.ok) return response.json();
  const status = `ComfyUI did not take ${file.name}: ${response.status} ${response.statusText}.`;
  throw new Error(response.status === 422 ? await response.text() : status);
}

/** Give a loader the node's connections. Where those make it a source, a cut-out's transparency goes along. */
function reconnect(node, loader, transparent) {
  const { graph } = node;
  for (const link of [...graph.links.values()].filter((link) => link.origin_id === node.id)) {
    const target = graph.getNodeById(link.target_id);
    if (!target) {
      graph.outputs[link.target_slot].connect(loader.outputs[0], loader); // of the subgraph that the node lies in
      continue;
    }
    const isSource = ["source", "photo"].includes(target.inputs[link.target_slot].name);
    const slot = target.findInputSlot("transparency");
    loader.connect(0, target, link.target_slot);
    if (transparent && isSource && slot >= 0) loader.connect(1, target, slot);
  }
}

function replace(node, { name, transparent }) {
  const loader = LiteGraph.createNode("LoadImage");
  node.graph.add(loader);
  loader.pos = [...node.pos];
  loader.setSize([...node.size]);
  if (node.title !== node.constructor.title) loader.title = node.title;
  const choice = loader.widgets.find((widget) => widget.name === "image");
  const listed = loader.constructor.nodeData.input.required.image[0]; // for the nodes that Undo makes anew
  for (const names of [choice.options.values, listed]) if (!names.includes(name)) names.push(name);
  choice.value = name;
  choice.callback(name);
  reconnect(node, loader, transparent);
  node.graph.remove(node);
}

async function replaceWithPhoto(node, file) {
  try {
    const stored = await upload(file);
    if (node.graph?.getNodeById(node.id) === node) edit(() => replace(node, stored));
    else popUp("info", `The node is gone. Your photo is ${stored.name} in any Load Image node.`);
  } catch (error) {
    popUp("error", error instanceof TypeError ? `The upload of ${file.name} failed: ${error.message}.` : error.message);
  }
}

export function addExample(node) {
  const choice = node.widgets.find((widget) => widget.name === "example");
  const photo = picture({ onload: () => view.shape(photo.naturalWidth, photo.naturalHeight) });
  const view = frame("", photo);
  const chooser = element("input", {
    type: "file",
    accept: "image/*,.heic,.heif,.hif",
    hidden: true,
    onchange: () => use(chooser.files).then(() => (chooser.value = "")), // so that the same file can be tried again
  });
  const own = button("Use my own photo…", "Or drop a photo on this node.", () => chooser.click());

  async function use([file]) {
    if (!file) return;
    own.disabled = true;
    await replaceWithPhoto(node, file);
    own.disabled = false;
  }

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
  // The rest of the node, its title included, is ComfyUI's.
  node.onDragOver = (event) => event.dataTransfer.types.includes("Files");
  node.onDragDrop = ({ dataTransfer: { files } }) => {
    use(files);
    return files.length > 0;
  };
  requestAnimationFrame(show); // by then a workflow that is loading has set the choice
}
