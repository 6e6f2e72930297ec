// The main metrics, each with its interval.

import { h } from "../dom.js";
import { counted, METRICS, range, score, shortened } from "../format.js";

export const MAIN = ["accuracy", "precision", "recall", "f1"];

export function headline(metrics, positiveLabel) {
  const ofOneClass = positiveLabel !== null && metrics.per_class.length === 2;
  const scope = ofOneClass
    ? `Of the class “${shortened(positiveLabel, 30)}”`
    : "Mean over the classes";
  const tiles = MAIN.map((name) => {
    const [low, high] = metrics.intervals[name];
    const baseline = name === "accuracy" ? metrics.baseline_accuracy : null;
    return h(
      "div.tile",
      { "data-metric": name },
      h("dt", METRICS[name]),
      h("dd.value", score(metrics[name])),
      intervalTrack("dd", [low, high], baseline),
      h("dd", `95%: ${range([low, high])}`),
      h("dd", baseline === null ? scope : `Baseline ${score(baseline)}: the commonest class`),
    );
  });
  const cost = metrics.cost == null ? [] : [["Cost per row", score(metrics.cost)]];
  const others = Object.keys(METRICS).filter((name) => !MAIN.includes(name));
  return h(
    "section.card.headline",
    { "aria-label": "Main metrics" },
    h("dl.tiles", tiles),
    rarestClass(metrics, ofOneClass ? positiveLabel : null),
    facts([...others.map((name) => [METRICS[name], score(metrics[name])]), ...cost]),
  );
}

/** An interval between 0 and 1, with a tick at `mark` unless that is null. */
export const intervalTrack = (tag, [low, high], mark) =>
  h(
    `${tag}.track`,
    { "aria-hidden": true },
    h("span", { "--from": low, "--length": high - low }),
    mark !== null && h("span.mark", { "--from": mark }),
  );

/** One of `MAIN`, or null where it is 0/0: few rows may have no positive among them. */
export function measured(metrics, name, positive) {
  const { labels, matrix } = metrics.confusion_matrix;
  const place = labels.indexOf(positive);
  if (place < 0) return metrics[name];
  const [occurs, isPredicted] = [matrix[place].some(Boolean), matrix.some((row) => row[place])];
  const isDefined = { precision: isPredicted, recall: occurs, f1: occurs || isPredicted }[name];
  return isDefined === false ? null : metrics[name];
}

/** The figures that a common positive class, or a mean, would hide. */
function rarestClass({ per_class: classes }, shownLabel) {
  const [rarest] = classes
    .filter(({ support }) => support)
    .toSorted((a, b) => a.support - b.support || a.f1 - b.f1);
  if (rarest.label === shownLabel) return null;
  return facts([
    ["Rarest class", `“${shortened(rarest.label, 30)}”, ${counted(rarest.support, "row")}`],
    ["Its precision", score(rarest.precision)],
    ["Its recall", score(rarest.recall)],
    ["Its F1", score(rarest.f1)],
  ]);
}

/** A row of `[name, value]` pairs. */
export const facts = (pairs) =>
  h(
    "dl.facts",
    pairs.map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
