// The result of a cross-validation, which its job keeps.

import { ApiError, get, path } from "../api.js";
import { card, h, heading, href } from "../dom.js";
import { count, counted, METRICS, score } from "../format.js";
import { metricsReport } from "../parts/metrics.js";
import { table } from "../parts/table.js";

const SHOWN = ["accuracy", "precision", "recall", "f1", "roc_auc", "log_loss"];

export async function crossValidationView(id) {
  const job = await get(path("jobs", id));
  if (job.kind !== "cross_validate" || !job.result) {
    throw new ApiError("no_result", job.error?.detail ?? "This is no finished cross-validation.");
  }
  const { folds, mean, sem, pooled, positive_label: positive, warnings } = job.result;
  const rows = [
    { ...mean, name: h("strong", "Mean") },
    { ...sem, digits: 4, name: h("strong", "Standard error") },
    ...folds.map((fold, place) => ({ ...fold, name: `Fold ${place + 1}` })),
  ];
  const columns = [
    ["Fold", ({ name }) => name],
    ...SHOWN.map((metric) => [METRICS[metric], (row) => score(row[metric], row.digits), "figure"]),
    ["Rows", (row) => row.rows !== undefined && count(row.rows), "figure"],
  ];
  const lead =
    `${counted(pooled.rows, "row")} in ${counted(folds.length, "fold")}, each predicted by a ` +
    "model that had not seen it. Nothing was saved.";
  const [headline, notices, ...details] = metricsReport(pooled, positive, warnings);
  return [
    heading("Cross-validation", lead, h("a.button", { href: href() }, "Back to the options")),
    headline,
    notices,
    card(
      "Folds",
      "Each fold by itself. The other figures pool all the folds' predictions.",
      table("Folds", columns, rows),
    ),
    details,
  ];
}
