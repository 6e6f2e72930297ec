// Waiting, warnings, errors and empty states.

import { fill, h } from "../dom.js";

const latest = new WeakMap();

/** A sentence of the server's, in which names stand between backticks. */
export const sentence = (text) =>
  text.split(/`([^`]+)`/).map((part, place) => (place % 2 ? h("code", part) : part));

export const failure = (error, ...actions) =>
  h("div.notice.error", { role: "alert" }, h("p", sentence(error.message)), actions);

export const done = (...children) => h("div.notice", { role: "status" }, h("p", children));

export const warnings = (notices) =>
  notices.length > 0 &&
  h(
    "ul.notice.warning",
    { "aria-label": "Warnings" },
    notices.map(({ message }) => h("li", sentence(message))),
  );

export const empty = (...children) => h("div.empty", children);

/** Fill `region` with what `make` resolves to, or with its error. The latest call wins. */
export async function load(region, make, waiting = "Loading…") {
  const turn = Symbol();
  const isCurrent = () => latest.get(region) === turn;
  latest.set(region, turn);
  region.ariaBusy = "true";
  // A quick answer should not make the page flicker.
  const spinner = h("p.loading", { role: "status" }, waiting);
  const timer = setTimeout(() => isCurrent() && fill(region, spinner), 200);
  let content;
  try {
    content = await make();
  } catch (error) {
    if (typeof error.code !== "string") console.error(error);
    const again = h("button", { type: "button", onclick: () => load(region, make, waiting) });
    again.textContent = "Try again";
    content = failure(error, again);
  }
  clearTimeout(timer);
  if (!isCurrent()) return;
  region.ariaBusy = null;
  fill(region, content);
}
