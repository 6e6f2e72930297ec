// Named amounts as bars. They are a table, so long names wrap and a screen reader reads them.

import { h } from "../dom.js";

/**
 * Each item is `{ name, value, text }`. With a negative one, bars start from the middle.
 * A full bar stands for the largest value, or for `least` if that is more.
 */
export function bars(label, items, least = 0) {
  const full = Math.max(least, ...items.map(({ value }) => Math.abs(value)));
  const zero = items.some(({ value }) => value < 0) ? 0.5 : 0;
  const rows = items.map(({ name, value, text }) => {
    const length = (Math.abs(value) / (full || 1)) * (1 - zero);
    const place = { "--from": value < 0 ? zero - length : zero, "--length": length };
    return h(
      "tr",
      h("th", { scope: "row" }, String(name)),
      h("td", h("div.track", h(value < 0 ? "span.against" : "span", place))),
      h("td.figure", text),
    );
  });
  return h("table.bars", { "aria-label": label }, h("tbody", rows));
}

/** The `most` items that are farthest from zero, farthest first. */
export const largest = (items, most) =>
  items.toSorted((a, b) => Math.abs(b.value) - Math.abs(a.value)).slice(0, most);
