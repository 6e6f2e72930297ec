// What a version's training measured and learned.

import { h, href } from "../dom.js";
import { counted, cutOff } from "../format.js";
import { empty } from "../parts/feedback.js";
import { lossCurve } from "../parts/loss.js";
import { metricsReport } from "../parts/metrics.js";
import { regions } from "../parts/regions.js";
import { weights } from "../parts/weights.js";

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
  return [
    provenance(version),
    metricsReport(metrics, version.positive_label, version.warnings),
    !metrics.curves &&
      empty(
        h("p", "This version was trained without ", h("code", "curves=true"), "."),
        h("a", { href: evaluate }, "Draw its curves from a labelled file"),
      ),
    h("div.halves", weights(version), lossCurve(version)),
    regions(version),
  ];
}
