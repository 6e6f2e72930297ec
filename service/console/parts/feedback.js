// Waiting, warnings, errors and empty states.

import { fill, h } from "../dom.js";
import { sentence } from "./option-names.js";

const latest = new WeakMap();

export const failure = (error, ...actions) =>
  h("div.notice.error", { role: "alert" }, h("p", sentence(error.message, error.code)), actions);

/** `action` as a handler that runs once at a time, and whose error goes into `region`. */
export function reporting(region, action) {
  let running = null;
  return () =>
    (running ??= action()
      .catch((error) => fill(region, failure(error)))
      .finally(() => (running = null)));
}

export const done = (...children) => h("div.notice", { role: "status" }, h("p", children));

export const warnings = (notices) =>
  notices.length > 0 &&
  h(
    "ul.notice.warning",
    { "aria-label": "Warnings" },
    notices.map(({ message, code }) => h("li", sentence(message, code))),
  );

export const empty = (...children) => h("div.empty", children);

/** Fill `region` with what `make` resolves to, or with its error. The latest call wins. */
export async function load(region, make, waiting = "Loading…") {
  const turn = Symbol();
  const isCurrent = () => latest.get(region) === turn;
  latest.set(region, turn);
  region.ariaBusy = "true";
  // A quick answer should not make the page flicker, but what is outdated must not be pressed.
  region.inert = true;
  const show = (content) => {
    region.inert = false;
    fill(region, content);
  };
  const spinner = h("p.loading", { role: "status" }, waiting);
  const timer = setTimeout(() => isCurrent() && show(spinner), 200);
  let content;
  try {
    content = await make();
  } catch (error) {
    if (typeof error.code !== "string") console.error(error);
    const again = h("button", { type: "button", onclick: () => load(region, make, waiting) });
    again.textContent = "Try again";
    addEventListener("keychange", () => again.isConnected && again.click(), { once: true });
    content = failure(error, again);
  }
  clearTimeout(timer);
  if (!isCurrent()) return;
  region.ariaBusy = null;
  show(content);
}
