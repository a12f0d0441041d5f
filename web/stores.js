// All that the plugin needs of the front end's own state, for which ComfyUI has no public way in.

import { app } from "../../scripts/app.js";

export function store(name) {
  return app.extensionManager._p._s.get(name);
}

/** Call `listener` with each new value of some of that state, before the page shows it. */
export function watch(value, listener) {
  document.getElementById("vue-app")._vnode.component.proxy.$watch(value, listener, { flush: "sync" });
}
