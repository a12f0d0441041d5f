// ComfyUI lists a plugin's templates in the disk's order, and describes each by repeating its name.

import { api } from "../../scripts/api.js";
import { store, watch } from "./stores.js";

const PLUGIN = decodeURIComponent(new URL(".", import.meta.url).pathname.split("/").at(-2));

async function description(name) {
  const response = await api.fetchApi(`/workflow_templates/${PLUGIN}/${encodeURIComponent(name)}.json`);
  return (await response.json()).extra.description;
}

async function describe(names) {
  const texts = new Map(await Promise.all(names.map(async (name) => [name, await description(name)])));
  const templates = store("workflowTemplates");
  const apply = (all) => {
    for (const one of all) if (one.sourceModule === PLUGIN) one.description = texts.get(one.name);
  };
  watch(() => templates.enhancedTemplates, apply);
}

export function presentTemplates() {
  const list = api.getWorkflowTemplates.bind(api);
  api.getWorkflowTemplates = async () => {
    const all = await list();
    // A failure here must not keep anybody's templates from being listed.
    await describe(all[PLUGIN]?.sort() ?? []).catch(console.error);
    return all;
  };
}
