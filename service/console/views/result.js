// What a version's training measured and learned.

import { h, href } from "../dom.js";
import { counted, cutOff } from "../format.js";
import { effectCurves, importance, strongestPairs, tellingWords } from "../parts/effects.js";
import { empty, warnings } from "../parts/feedback.js";
import { lossCurve } from "../parts/loss.js";
import { metricsReport } from "../parts/metrics.js";
import { recipe } from "../parts/recipe.js";
import { regions } from "../parts/regions.js";

function provenance({ rows, options, threshold }) {
  const measured = rows.test
    ? `Measured on ${counted(rows.test, "held-out row")}, after learning from ${counted(rows.train, "other")}.`
    : `Measured on the ${counted(rows.train, "row")} that it learned from, which flatters it.`;
  const refitted = rows.test && options.refit ? " The saved model then learned from them all." : "";
  const cut = threshold === null ? "" : ` Its threshold is ${cutOff(threshold)}.`;
  return h("p.muted", measured, refitted, cut);
}

export function resultTab(version) {
  const metrics = version.metrics.test ?? version.metrics.train;
  const evaluate = href("models", version.model, "versions", version.version, "evaluate");
  const measure = (reason, action) => empty(h("p", reason), h("a", { href: evaluate }, action));
  const measured = metrics && [
    provenance(version),
    metricsReport(metrics, version.positive_label, version.warnings, version),
    !metrics.curves && measure("This version has no curves.", "Draw its curves from a labelled file"),
  ];
  return [
    measured ?? [
      warnings(version.warnings),
      measure("This version has not been measured.", "Measure it on a labelled file"),
    ],
    h("div.halves", importance(version), strongestPairs(version)),
    effectCurves(version),
    tellingWords(version),
    regions(version),
    h("div.halves", recipe(version), lossCurve(version)),
  ];
}
