// A version's metrics on a labelled file.

import { post } from "../api.js";
import { h } from "../dom.js";
import { counted } from "../format.js";
import { load } from "../parts/feedback.js";
import { labelledFilePicker } from "../parts/labelled-file.js";
import { metricsReport } from "../parts/metrics.js";
import { segments } from "../parts/segments.js";

export function evaluateTab(details) {
  const { model, version, positive_label: positive } = details;
  const answer = h(
    "div.sections",
    h("p.muted", "Rows that it has never seen give the fairest figures."),
  );
  const picker = labelledFilePicker(() => load(answer, evaluate, "Measuring…"));

  async function evaluate() {
    const makeBody = picker.snapshot();
    const body = makeBody({ model, version, curves: true });
    const { metrics, warnings } = await post("evaluate", body).catch(picker.explain);
    const lead = h("p.muted", `Measured on ${counted(metrics.rows, "row")}.`);
    return [lead, metricsReport(metrics, positive, warnings, details), segments(details, makeBody)];
  }

  return [picker.element, answer];
}
