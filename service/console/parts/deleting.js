// The buttons that delete a version or a model.

import { path, remove } from "../api.js";
import { h, href } from "../dom.js";
import { counted } from "../format.js";
import { ask } from "./dialog.js";
import { reporting } from "./feedback.js";

const FINAL = "This cannot be undone.";

export function deleteVersionButton({ model, version, aliases }, { messages, onDone }, isOnly) {
  if (aliases.length || isOnly) return null;
  const title = `Delete version ${version}`;
  const onclick = reporting(messages, async () => {
    const effect = h("p", `Calls that name version ${version} of “${model}” will fail. ${FINAL}`);
    if (!(await ask(`${title}?`, effect, "Delete"))) return;
    await remove(path("models", model, "versions", version));
    await onDone(`Version ${version} is deleted.`);
  });
  return h("button", { type: "button", "aria-label": title, onclick }, "Delete");
}

export function deleteModelButton(model, versions, { messages }) {
  const onclick = reporting(messages, async () => {
    const effect = `Its ${counted(versions, "version")} will go, and every call to it will fail.`;
    if (!(await ask(`Delete “${model}”?`, h("p", `${effect} ${FINAL}`), "Delete"))) return;
    await remove(path("models", model));
    location.replace(href("models"));
  });
  return h("button", { type: "button", onclick }, "Delete model");
}
