// The shell command that makes the same call as the page.

import { ROOT } from "../api.js";
import { h } from "../dom.js";
import { currentKey } from "../key.js";

/** Between single quotes a shell leaves everything alone but the quote itself. */
const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** JSON in which no character can steer a terminal, or hide among the others. */
const visibleJson = (value) =>
  JSON.stringify(value).replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu, (found) =>
    found
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join(""),
  );

export function curl(endpoint, body) {
  const command = [
    `curl ${quoted(ROOT + endpoint)}`,
    currentKey() && '-H "Authorization: Bearer $PERCEPTRON_API_KEY"',
    "-H 'Content-Type: application/json'",
    `-d ${quoted(visibleJson(body))}`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
  const text = h("pre", { tabIndex: 0, "aria-label": "curl command", role: "group" }, command);
  const copy = h("button", { type: "button", "aria-live": "polite" }, "Copy");
  copy.onclick = async () => {
    try {
      await navigator.clipboard.writeText(command);
      copy.textContent = "Copied";
    } catch {
      // There is no clipboard over plain HTTP, except on this machine.
      getSelection().selectAllChildren(text);
      copy.textContent = "Selected: now copy it";
    }
  };
  return [text, h("div.actions", copy)];
}
