// The button that saves another threshold as a new version.

import { path, post } from "../api.js";
import { h, href } from "../dom.js";
import { ask } from "./dialog.js";
import { reporting } from "./feedback.js";
import { checkbox } from "./fields.js";

const TITLE = "Save as a new version";

/** `threshold` is the text that the page shows. */
export function adjustButton({ model, version }, threshold) {
  const messages = h("div");
  const onclick = reporting(messages, async () => {
    const effect = `It keeps what version ${version} learned, and has the threshold ${threshold}.`;
    const live = checkbox("Make the new version live");
    if (!(await ask(`${TITLE}?`, [h("p", effect), live], "Save"))) return;
    const options = { threshold: Number(threshold), promote: live.firstChild.checked };
    const address = location.hash;
    button.disabled = true;
    const saved = await post(path("models", model, "versions", version, "adjust"), options).finally(
      () => (button.disabled = false),
    );
    // Someone who has gone on to another view is left there.
    if (location.hash === address) location.hash = href("models", model, "versions", saved.version);
  });
  const button = h("button", { type: "button", onclick }, TITLE);
  return [button, messages];
}
