// The weights that move the score most, or the columns, where the terms are too many to list.

import { card, fill, h } from "../dom.js";
import { effect } from "../format.js";
import { bars, largest } from "./bars.js";
import { field, pick } from "./fields.js";

const MOST = 10;

function importance({ columns }) {
  const items = columns.slice(0, MOST).map(({ column, importance: value }) => {
    return { name: column, value, text: value.toPrecision(2) };
  });
  const title = "Most important columns";
  return card(title, "How far each usually moves the score.", bars(title, items));
}

export function weights({ terms, weights: units, effects, classes, positive_label: positive }) {
  if (!terms) return importance(effects);
  const body = h("div");
  const labels = units.length > 1 ? classes : [positive];
  const chosen = pick(labels, { onchange: show });

  function show() {
    // A weight alone depends on its column's unit.
    const moves = terms.map(({ name, std }, place) => {
      const value = units[chosen.selectedIndex][place] * std;
      return { name, value, text: effect(value) };
    });
    const moving = moves.filter(({ value }) => value !== 0);
    fill(body, moving.length ? bars("Largest weights", largest(moving, MOST)) : "All are zero.");
  }

  show();
  const favoured = labels.length > 1 ? "the class" : `“${positive}”`;
  const lead = `Per standard deviation. Above zero favours ${favoured}.`;
  const section = card("Largest weights", lead, body);
  if (labels.length > 1) section.firstChild.append(field("Class", chosen));
  return section;
}
