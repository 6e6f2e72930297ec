// The weights that move the score most.

import { card, fill, h } from "../dom.js";
import { effect } from "../format.js";
import { bars, largest } from "./bars.js";
import { field, pick } from "./fields.js";

const MOST = 10;

export function weights({ terms, weights: units, classes, positive_label: positive }) {
  const body = h("div");
  const labels = units.length > 1 ? classes : [positive];
  const chosen = pick(labels, { onchange: show });

  function show() {
    // A weight alone depends on its column's unit.
    const effects = terms.map(({ name, std }, place) => {
      const value = units[chosen.selectedIndex][place] * std;
      return { name, value, text: effect(value) };
    });
    const moving = effects.filter(({ value }) => value !== 0);
    fill(body, moving.length ? bars("Largest weights", largest(moving, MOST)) : "All are zero.");
  }

  show();
  const favoured = labels.length > 1 ? "the class" : `“${positive}”`;
  const lead = `Per standard deviation. Above zero favours ${favoured}.`;
  const section = card("Largest weights", lead, body);
  if (labels.length > 1) section.firstChild.append(field("Class", chosen));
  return section;
}
