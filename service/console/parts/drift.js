// How the live rows differ from the training rows, column by column.

import { card, fill, h } from "../dom.js";
import { count, counted, effect, percent, score, shortened } from "../format.js";
import { figure, guide, line } from "./chart.js";
import { warnings } from "./feedback.js";
import { table } from "./table.js";
import { level, series, timeline } from "./timeline.js";

const FIRST_COLUMNS = 6;
const LARGE_PSI = 0.1;
const BINNED = { text: ", by length", date: ", present or missing" };

/** The columns of a drift report, and then the scores, which have no `kind`. */
const shiftsOf = (report) => [
  ...(report?.columns ?? []),
  ...(report?.scores ? [{ ...report.scores, name: "The model's probabilities" }] : []),
];

export function drift(use) {
  if (!use.drift) return null;
  const shifts = shiftsOf(use.drift).toSorted((a, b) => b.drifted - a.drifted);
  if (!shifts.length) return card("Drift", null, warnings(use.drift.warnings));
  const detail = h("div.halves");
  let shown = null;

  function nameButton(shift) {
    const button = h("button.choice", { type: "button", "aria-pressed": false }, shift.name);
    button.onclick = () => {
      if (shown) shown.ariaPressed = false;
      (shown = button).ariaPressed = true;
      fill(detail, distribution(shift), overTime(use, shift));
    };
    if (!shown) button.click();
    return button;
  }

  const share = (name) => (shift) => (shift.kind ? percent(shift[name]) : "");
  const columns = [
    ["Column", nameButton],
    ["Verdict", (shift) => h(shift.drifted ? "span.badge.against" : "span.muted", verdict(shift))],
    ["PSI", ({ psi }) => score(psi), "figure"],
    ["Moved the score", scoreShift, "figure optional"],
    ["Missing", share("missing"), "figure optional"],
    ["New values", share("unseen"), "figure optional"],
  ];
  const list = table("Drift", columns, shifts, FIRST_COLUMNS);
  return card("Drift", summary(use.drift), warnings(use.drift.warnings), list, detail);
}

const scoreShift = ({ kind, score_shift: shift, shifted_class: label }) =>
  kind && [effect(shift), h("span.muted", ` for “${shortened(label, 16)}”`)];

/** A large PSI that is no drift could be chance, as it often is in few rows. */
function verdict({ drifted, psi }) {
  if (drifted) return "Drifted";
  return psi < LARGE_PSI ? "Steady" : "Unclear";
}

function summary({ columns, rows, drifted }) {
  const moved = columns.filter((column) => column.drifted).length;
  const what = moved
    ? `${count(moved)} of ${counted(columns.length, "column")} ${moved === 1 ? "has" : "have"} drifted`
    : drifted
      ? "The probabilities have drifted, though no single column has"
      : "No drift shows";
  return `${what}, in a sample of ${counted(rows, "row")}. Choose a column to see how it compares.`;
}

/** The share of each bin, then and now. */
function distribution({ name, kind, distribution: { bins, training, live } }) {
  const full = Math.max(...training, ...live);
  const bar = (style, share) => h("div.track", h(style, { "--from": 0, "--length": share / full }));
  const rows = bins.map((bin, place) =>
    h(
      "tr",
      h("th", { scope: "row" }, bin),
      h("td", bar("span.earlier", training[place]), bar("span", live[place])),
      h("td.figure", h("span.muted", percent(training[place]), " → "), percent(live[place])),
    ),
  );
  const legend = h(
    "ul.legend",
    h("li", h("span", { "--colour": "var(--control-line)" }, "■"), "Training"),
    h("li", h("span", { "--colour": "var(--accent)" }, "■"), "Live"),
  );
  const paired = h("table.bars.paired", { "aria-label": "Distribution" }, h("tbody", rows));
  return figure(name + (BINNED[kind] ?? ""), paired, legend);
}

function overTime(use, { name, kind }) {
  const isSame = (shift) => shift.name === name && shift.kind === kind;
  const within = (period) => shiftsOf(period.drift).find(isSame);
  const data = series(use.periods, (period) => within(period)?.psi);
  const box = timeline(use, {
    label: "PSI over time",
    y: { title: "PSI", min: 0, suggestedMax: 2 * LARGE_PSI },
    datasets: [line(data, { pointRadius: 3 }), guide(level(use, LARGE_PSI))],
    describe: ({ y, period }) => [
      `PSI ${score(y)} in ${counted(period.drift.rows, "row")}`,
      verdict(within(period)),
    ],
  });
  return figure(`By ${use.by}; above the dashed line, a change is large`, box);
}
