// How two versions differ on the same rows.

import { h } from "../dom.js";
import { count, gain, METRICS, range } from "../format.js";
import { table } from "./table.js";

const MOST_CHANGES = 20;

function verdict(metric, [low, high]) {
  if (low === 0 && high === 0) return h("span.muted", "Same");
  if (low <= 0 && high >= 0) return h("span.muted", "Unclear");
  const isBetter = low > 0 !== (metric === "log_loss");
  return isBetter ? h("span.badge.accent", "Better") : h("span.badge.against", "Worse");
}

/** `figures` are further columns, to stand before the difference. */
export function differencesTable(difference, figures = []) {
  const columns = [
    ["Metric", (name) => METRICS[name]],
    ...figures,
    ["Difference", (name) => gain(difference[name].value), "figure"],
    ["95% interval", (name) => range(difference[name].interval, gain), "figure muted optional"],
    ["Verdict", (name) => verdict(name, difference[name].interval), "figure"],
  ];
  const names = Object.keys(METRICS).filter((name) => name in difference);
  return table("Differences", columns, names);
}

export function changesTable(changes, baseline, version) {
  const columns = [
    [`Version ${baseline}`, (change) => String(change.baseline)],
    [`Version ${version}`, (change) => String(change.prediction)],
    ["Rows", (change) => count(change.rows), "figure"],
  ];
  return changes.length > 0 && table("Changes", columns, changes.slice(0, MOST_CHANGES));
}
