// The button that points `live` at a version.

import { path, put } from "../api.js";
import { fill, h } from "../dom.js";
import { ask } from "./dialog.js";
import { failure } from "./feedback.js";

/** `live` is the live version's number, if any. An error goes into `messages`. */
export function promoteButton({ model, version, live, messages, onDone }) {
  if (version === live) return null;
  const isBack = version < live;
  const action = isBack ? "Roll back" : "Promote";
  const title = `${isBack ? "Roll back to" : "Promote"} version ${version}`;

  async function onclick() {
    const instead = live ? `, in place of version ${live}` : "";
    const effect = `Version ${version} will answer every call to “${model}” that names no version${instead}.`;
    if (!(await ask(`${title}?`, h("p", effect), action))) return;
    try {
      await put(path("models", model, "aliases", "live"), { version });
      await onDone(`Version ${version} is live.`);
    } catch (error) {
      fill(messages, failure(error));
    }
  }

  return h("button", { type: "button", "aria-label": title, onclick }, action);
}
