// The API key: asked for when the server wants one, and kept until the tab is closed.

import { h } from "./dom.js";
import { ask } from "./parts/dialog.js";
import { field } from "./parts/fields.js";

// Services under different prefixes of one host share the storage, but not a key.
const SLOT = `perceptron-key:${new URL(".", import.meta.url).pathname}`;
const button = document.getElementById("key");
let key = withStorage((storage) => storage.getItem(SLOT));
let asking = null;

button.hidden = !key;
button.onclick = async () => {
  if (await askForKey("Leave it empty to forget the key.")) dispatchEvent(new Event("keychange"));
  else if (!key) location.reload(); // Show nothing more of what the key opened.
};

export const currentKey = () => key;

/** Resolves to whether a key was given. Calls that fail together share one dialog. */
export function askForKey(reason) {
  asking ??= showDialog(reason).finally(() => (asking = null));
  return asking;
}

async function showDialog(reason) {
  const input = h("input", { type: "password", autocomplete: "off" });
  const body = [h("p.muted", reason), field("API key", input, "Kept until this tab is closed.")];
  if (!(await ask("Enter a key", body, "Continue"))) return false;
  key = input.value.trim() || null;
  withStorage((storage) => (key ? storage.setItem(SLOT, key) : storage.removeItem(SLOT)));
  button.hidden = !key;
  return key !== null;
}

function withStorage(use) {
  try {
    return use(sessionStorage);
  } catch {
    return null; // The browser blocks storage, so the key lasts until the page is reloaded.
  }
}
