// A table that scrolls sideways by itself, and shows a long list a part at a time.

import { h } from "../dom.js";
import { count } from "../format.js";

const STEP = 50;

export const scroller = (label, content) =>
  h("div.scroller", { tabIndex: 0, role: "group", "aria-label": label }, content);

/** Draws the `first` items into `holder`, and gives the button that draws more. */
export function inParts(holder, items, draw, first = STEP, step = STEP) {
  const rest = h("button.quiet.rest", { type: "button", onclick: showMore });

  function showMore() {
    const shown = holder.children.length;
    holder.append(...items.slice(shown, shown ? shown + step : first).map(draw));
    rest.hidden = holder.children.length === items.length;
    rest.textContent = `Show more (${count(items.length - holder.children.length)} left)`;
  }

  showMore();
  return rest;
}

/** Each column is `[title, item => cell, classes]`; the first heads its row. */
export function table(label, columns, items, first) {
  function row(item) {
    const cells = columns.map(([, cell, className], place) =>
      place ? h("td", { className }, cell(item)) : h("th", { className, scope: "row" }, cell(item)),
    );
    return h("tr", cells);
  }

  const body = h("tbody");
  const rest = inParts(body, items, row, first);
  const titles = columns.map(([title, , className]) => h("th", { className, scope: "col" }, title));
  const whole = h("table.list", { "aria-label": label }, h("thead", h("tr", titles)), body);
  return h("div", scroller(label, whole), rest);
}
