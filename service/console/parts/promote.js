// The button that points `live` at a version.

import { get, path, put } from "../api.js";
import { h } from "../dom.js";
import { ask } from "./dialog.js";
import { reporting } from "./feedback.js";
import { changeOfTask } from "./replacing.js";

/** `live` is the live version's number, if any. An error goes into `messages`. */
export function promoteButton({ model, version, live, messages, onDone }) {
  if (version === live) return null;
  const isBack = version < live;
  const action = isBack ? "Roll back" : "Promote";
  const title = `${isBack ? "Roll back to" : "Promote"} version ${version}`;

  const onclick = reporting(messages, async () => {
    // Read now, since another caller may have promoted since the page was drawn.
    const [{ live: current }, next] = await Promise.all([
      get(`${path("models", model)}?limit=1`),
      get(path("models", model, "versions", version)),
    ]);
    if (!button.isConnected) return;
    const instead = current ? `, in place of version ${current.version}` : "";
    const effect = `Version ${version} will answer every call to “${model}” that names no version${instead}.`;
    if (!(await ask(`${title}?`, [h("p", effect), changeOfTask(current, next)], action))) return;
    await put(path("models", model, "aliases", "live"), { version });
    await onDone(`Version ${version} is live.`);
  });
  const button = h("button", { type: "button", "aria-label": title, onclick }, action);
  return button;
}
