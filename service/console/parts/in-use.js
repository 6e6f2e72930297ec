// A version's traffic, its figures on late labels, and its shadows.

import { card, fill, h } from "../dom.js";
import { count, counted, METRICS, percent, range, score } from "../format.js";
import { bars, largest } from "./bars.js";
import { colour, figure, guide, line } from "./chart.js";
import { changesTable, differencesTable } from "./differences.js";
import { field, select } from "./fields.js";
import { facts, headline, MAIN, measured } from "./headline.js";
import { level, series, timeline } from "./timeline.js";

const FIRST_CLASSES = 6;

const upright = (data, shade) => ({
  type: "bar",
  data,
  backgroundColor: colour(shade),
  maxBarThickness: 24,
});

export function traffic(use) {
  const { rows, recorded, labelled, predictions } = use.traffic;
  const data = series(use.periods, (period) => period.traffic.rows);
  const box = timeline(use, {
    label: "Rows over time",
    y: { min: 0, ticks: { precision: 0 } },
    datasets: [upright(data, "accent")],
    describe: ({ y }) => [counted(y, "row")],
  });
  const predicted = predictions.reduce((sum, each) => sum + each.rows, 0);
  const items = predictions.map(({ label, rows }) => {
    return {
      name: label,
      value: rows,
      text: `${count(rows)} · ${percent(rows / (predicted || 1))}`,
    };
  });
  const byClass = bars("Rows by prediction", largest(items), { first: FIRST_CLASSES });
  const totals = { "Rows scored": rows, Recorded: recorded, Labelled: labelled };
  return card(
    "Traffic",
    null,
    facts(Object.entries(totals).map(([name, value]) => [name, count(value)])),
    h("div.halves", figure(`Rows by ${use.by}`, box), figure("Rows by prediction", byClass)),
  );
}

export function lateLabels(use, { positive_label: positive, metrics: { test } }) {
  const title = "On late labels";
  if (!use.metrics) {
    const how = ["Predict with ", h("code", "record=true"), ", and send the true labels to "];
    return card(title, ["None have come. ", how, h("code", "/feedback"), " when you know them."]);
  }
  const names = MAIN.map((name) => [name, METRICS[name]]);
  const chosen = select(names, { onchange: show });
  const body = h("div");

  function show() {
    const name = chosen.value;
    const data = series(use.periods, ({ metrics }) => metrics && measured(metrics, name, positive));
    const intervals = data.map((point) => ({ ...point, y: point.period.metrics.intervals[name] }));
    const box = timeline(use, {
      label: `${METRICS[name]} over time`,
      y: { title: METRICS[name], beginAtZero: false, suggestedMax: 1 },
      datasets: [
        line(data, { pointRadius: 3 }),
        guide(test ? level(use, test[name]) : []),
        upright(intervals, "accent-wash"),
      ],
      describe: ({ period: { metrics } }) => [
        `${score(metrics[name])} on ${counted(metrics.rows, "row")}`,
        `95%: ${range(metrics.intervals[name])}`,
      ],
    });
    fill(body, box);
  }

  show();
  const lead =
    `${counted(use.metrics.rows, "recorded row")} with a label, by the ${use.by} of the prediction. ` +
    `Each bar is the 95% interval${test ? ", and the dashed line the held-out figure" : ""}.`;
  const section = card(title, lead, body);
  section.firstChild.append(field("Metric", chosen));
  return [section, headline(use.metrics, positive)];
}

export const shadows = (use) =>
  use.shadows.map(({ version, rows, agreement, changes, labelled, difference }) => {
    const agree = `It agrees with this version on ${percent(agreement)} of ${counted(rows, "row")}. `;
    const judged = labelled
      ? `Each difference is its figure less this version's, on the ${count(labelled)} with a label.`
      : "No label has come to tell which is right.";
    return card(
      `Shadow: version ${version}`,
      agree + judged,
      h(
        "div.halves",
        labelled > 0 && figure("Its difference", differencesTable(difference)),
        changes.length > 0 &&
          figure("Changed decisions", changesTable(changes, use.version, version)),
      ),
    );
  });
