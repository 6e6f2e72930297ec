// A table that scrolls sideways by itself, and shows a long list a part at a time.

import { h } from "../dom.js";
import { count } from "../format.js";

const STEP = 50;

export const scroller = (label, content) =>
  h("div.scroller", { tabIndex: 0, role: "group", "aria-label": label }, content);

/** Each column is `[title, item => cell, classes]`; the first heads its row. */
export function table(label, columns, items, first = STEP) {
  const body = h("tbody");
  const rest = h("button.quiet", { type: "button", onclick: showMore });

  function showMore() {
    const shown = body.rows.length;
    body.append(...items.slice(shown, shown ? shown + STEP : first).map(row));
    rest.hidden = body.rows.length === items.length;
    rest.textContent = `Show more (${count(items.length - body.rows.length)} left)`;
  }

  function row(item) {
    const cells = columns.map(([, cell, className], place) =>
      place ? h("td", { className }, cell(item)) : h("th", { className, scope: "row" }, cell(item)),
    );
    return h("tr", cells);
  }

  showMore();
  const titles = columns.map(([title, , className]) => h("th", { className, scope: "col" }, title));
  const whole = h("table.list", { "aria-label": label }, h("thead", h("tr", titles)), body);
  return h("div", scroller(label, whole), rest);
}
