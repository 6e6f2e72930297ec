// All that is shown of one set of metrics, whether from a training, folds or a file.

import { card, h } from "../dom.js";
import { count, METRICS, score } from "../format.js";
import { confusion, FEW_CLASSES } from "./confusion.js";
import { curves } from "./curves.js";
import { warnings } from "./feedback.js";
import { headline } from "./headline.js";
import { table } from "./table.js";

// A class with no rows has not failed: it was not measured.
const scoreColumn = (name) => [
  METRICS[name],
  (row) => score(row.support ? row[name] : null),
  "figure",
];

const CLASS_COLUMNS = [
  ["Class", ({ label }) => String(label)],
  ...["precision", "recall", "f1"].map(scoreColumn),
  ["Rows", ({ support }) => count(support), "figure"],
];

/** `version` is given where the metrics are of one stored version. */
export function metricsReport(metrics, positiveLabel, notices, version = null) {
  const classes = metrics.per_class;
  const isFew = classes.length <= FEW_CLASSES;
  // Among many classes, the weak ones are what there is to find.
  const listed = isFew
    ? classes
    : classes.toSorted((a, b) => !a.support - !b.support || a.f1 - b.f1);
  const lead = `Each class against the rest${isFew ? "" : ", the weakest first"}.`;
  const perClass = table("Per class", CLASS_COLUMNS, listed, isFew ? undefined : 10);
  return [
    headline(metrics, positiveLabel),
    warnings(notices),
    h(
      isFew ? "div.halves" : "div.sections",
      confusion(metrics.confusion_matrix),
      card("Per class", lead, perClass),
    ),
    curves(metrics, positiveLabel !== null, version),
  ];
}
