// What a version learned, by column: importance, effect curves, pairs and telling words.

import { card, fill, h } from "../dom.js";
import { amount, effect, score } from "../format.js";
import { bars } from "./bars.js";
import { chart, figure, guide, line } from "./chart.js";
import { field, pick } from "./fields.js";
import { inParts, table } from "./table.js";

const FIRST_BARS = 10;
const FIRST_CURVES = 6;

export function importance({ effects: { columns } }) {
  if (columns.length < 2) return null;
  const items = columns.map(({ column, importance }) => sized(column, importance));
  const title = "Importance";
  const lead = "How far each column usually moves the score.";
  return card(title, lead, bars(title, items, { first: FIRST_BARS }));
}

export function strongestPairs({ effects: { pairs, columns } }) {
  if (!pairs.length) return null;
  const items = pairs.map(({ columns, strength }) => sized(columns.join(" × "), strength));
  const title = "Strongest pairs";
  const lead = "What two columns add together, beyond what each adds alone.";
  // On the scale of the importances, so that a weak pair looks weak.
  return card(title, lead, bars(title, items, { least: columns[0].importance }));
}

const sized = (name, value) => ({ name, value, text: score(value) });

export function effectCurves({ effects, classes, columns: read }) {
  const columns = effects.columns.filter(({ values }) => values.length > 1);
  if (!columns.length) return null;
  const kinds = new Map(read.map(({ name, kind }) => [name, kind]));
  const labels = effects.curve_classes.map((place) => classes[place]);
  const chosen = pick(labels, { onchange: show });
  const body = h("div");

  function show() {
    const place = chosen.selectedIndex;
    const reach = Math.max(...columns.flatMap(({ curves }) => curves[place].map(Math.abs)));
    const draw = ({ column, values, curves }) =>
      figure(column, picture(column, kinds.get(column), values, curves[place], reach));
    const grid = h("div.multiples");
    fill(body, grid, inParts(grid, columns, draw, FIRST_CURVES, 2 * FIRST_CURVES));
  }

  show();
  const favoured = labels.length > 1 ? "the class" : `“${labels[0]}”`;
  const lead = [
    `What each value adds to the score, on one scale. Above zero favours ${favoured}. `,
    "Columns that are alike share their effect.",
    labels.length > 1 && labels.length < classes.length && " The commonest classes are listed.",
  ];
  const section = card("Effects", lead, body);
  if (labels.length > 1) section.firstChild.append(field("Effects for", chosen));
  return section;
}

/** A curve for a number, and bars for anything that has only a few values. */
function picture(column, kind, values, shares, reach) {
  const label = `Effect of ${column}`;
  if (typeof values[0] === "string" || values.length === 2) {
    const named = (value) => {
      if (typeof value === "string") return value;
      if (kind === "boolean") return String(value > 0.5);
      // A point stands at the mean of its rows.
      return (Number.isInteger(value) ? "" : "about ") + position(value, values);
    };
    const items = values.map((value, place) => {
      return { name: named(value), value: shares[place], text: effect(shares[place]) };
    });
    return bars(label, items, { least: reach, centred: true });
  }
  const data = values.map((x, place) => ({ x, y: shares[place] }));
  return chart({
    label,
    x: { min: values[0], max: values.at(-1), ticks: { includeBounds: false, maxTicksLimit: 7 } },
    y: { suggestedMin: -reach, suggestedMax: reach },
    datasets: [
      line(data, { pointRadius: 2.5 }),
      guide([data[0], data.at(-1)].map(({ x }) => ({ x, y: 0 }))),
    ],
    describe: ({ x, y }) => `About ${position(x, values)}: ${effect(y)}`,
  });
}

/** With enough digits to tell it from the others, as years need. */
function position(value, values) {
  const span = values.at(-1) - values[0];
  if (Math.abs(value) <= span * 2) return amount(value);
  const digits = 3 + Math.ceil(Math.log10(Math.abs(value) / span));
  return String(Number(value.toPrecision(Math.min(digits, 15))));
}

export function tellingWords({ effects, classes }) {
  const list = (words) =>
    h(
      "div.words",
      words.map((word) => h("span.badge", word)),
    );
  return effects.columns
    .filter(({ words }) => words)
    .map(({ column, words }) => {
      const columns = [
        ["Class", (place) => String(classes[place])],
        ["Words", (place) => list(words[place])],
      ];
      const title = `Telling words in “${column}”`;
      const lead = "Those that speak most for each class, the strongest first.";
      return card(title, lead, table(title, columns, [...classes.keys()], FIRST_BARS));
    });
}
