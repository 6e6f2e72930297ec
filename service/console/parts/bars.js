// Named amounts as bars. They are a table, so long names wrap and a screen reader reads them.

import { h } from "../dom.js";
import { inParts } from "./table.js";

/**
 * Each item is `{ name, value, text }`. With a negative one, or `centred`, bars start from the middle.
 * A full bar stands for the largest value, or for `least` if that is more.
 * Those past the `first` wait behind a button.
 */
export function bars(label, items, { least = 0, first = Infinity, centred = false } = {}) {
  const full = items.reduce((most, { value }) => Math.max(most, Math.abs(value)), least);
  const zero = centred || items.some(({ value }) => value < 0) ? 0.5 : 0;
  function row({ name, value, text }) {
    const length = (Math.abs(value) / (full || 1)) * (1 - zero);
    const place = { "--from": value < 0 ? zero - length : zero, "--length": length };
    return h(
      "tr",
      h("th", { scope: "row" }, String(name)),
      h("td", h("div.track", h(value < 0 ? "span.against" : "span", place))),
      h("td.figure", text),
    );
  }
  const body = h("tbody");
  const rest = inParts(body, items, row, first);
  return h("div", h("table.bars", { "aria-label": label }, body), rest);
}

/** The `most` items that are farthest from zero, farthest first. */
export const largest = (items, most) =>
  items.toSorted((a, b) => Math.abs(b.value) - Math.abs(a.value)).slice(0, most);
