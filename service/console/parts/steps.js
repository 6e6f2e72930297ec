// The places at which the threshold's slider stops.

/**
 * `{ threshold, found, alarms, isOwn }` for one class, from the lowest threshold to the highest.
 * The model's own step has the confusion matrix's counts, and `threshold`, which may be null.
 */
export function stepsOf(curve, { labels, matrix }, threshold) {
  const place = labels.indexOf(curve.label);
  const found = matrix[place][place];
  const said = matrix.reduce((sum, counts) => sum + counts[place], 0);
  const own = { threshold, found, alarms: said - found, isOwn: true };
  const steps = curve.thresholds
    .map((threshold, place) => ({
      threshold,
      found: curve.true_positives[place],
      alarms: curve.false_positives[place],
    }))
    .reverse();
  // A model that was refitted has chosen its threshold anew. Steps between the measured
  // threshold and the saved one would be out of order on either side.
  const isBelow = (step) => step.found + step.alarms > said && step.threshold < (threshold ?? 2);
  const isAbove = (step) => step.found + step.alarms < said && step.threshold > (threshold ?? -1);
  return [...steps.filter(isBelow), own, ...steps.filter(isAbove)];
}
