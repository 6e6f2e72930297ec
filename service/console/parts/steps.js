// The places at which the threshold's slider stops.

import { isThousandths } from "../format.js";

/**
 * `{ threshold, found, alarms, isOwn }` for one class, from the lowest threshold to the highest.
 * The model's own step has the confusion matrix's counts, and `threshold`, which may be null.
 */
export function stepsOf(curve, { labels, matrix }, threshold) {
  const place = labels.indexOf(curve.label);
  const found = matrix[place][place];
  const said = matrix.reduce((sum, counts) => sum + counts[place], 0);
  const own = { threshold, found, alarms: said - found, isOwn: true };
  // A version's counts can be worked out exactly at thousandths, so finer steps are left out.
  const round = new Set(curve.thresholds.filter(isThousandths));
  const isOffered = ({ threshold }) =>
    round.has(threshold) || threshold > 0.999 || !round.has(Math.floor(threshold * 1000) / 1000);
  const steps = curve.thresholds
    .map((threshold, place) => ({
      threshold,
      found: curve.true_positives[place],
      alarms: curve.false_positives[place],
    }))
    .filter(isOffered)
    .reverse();
  // A model that was refitted has chosen its threshold anew. Steps between the measured
  // threshold and the saved one would be out of order on either side.
  const isBelow = (step) => step.found + step.alarms > said && step.threshold < (threshold ?? 2);
  const isAbove = (step) => step.found + step.alarms < said && step.threshold > (threshold ?? -1);
  return [...steps.filter(isBelow), own, ...steps.filter(isAbove)];
}
