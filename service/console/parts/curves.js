// The precision-recall, ROC and calibration curves, and a threshold that moves along them.

import { card, fill, h } from "../dom.js";
import { count, counted, cutOff, score } from "../format.js";
import { chart, colour, guide, line } from "./chart.js";
import { field, pick } from "./fields.js";
import { facts } from "./headline.js";

const share = (title) => ({ title, min: 0, max: 1 });
const points = (xs, ys) => xs.map((x, place) => ({ x, y: ys[place], place }));
const diagonal = () => guide(points([0, 1], [0, 1]));
const figure = (title, box) => h("figure", h("figcaption", title), box);

/** `canBeSet` says whether the model takes a threshold, as only one of two classes does. */
export function curves(metrics, canBeSet) {
  const drawn = (metrics.curves ?? []).filter(({ thresholds }) => thresholds.length);
  if (!drawn.length) return null;
  const body = h("div.stack");
  const show = () => fill(body, classCurves(drawn[chosen.selectedIndex], metrics, canBeSet));
  const chosen = pick(
    drawn.map(({ label }) => label),
    { onchange: show },
  );
  show();
  const lead = canBeSet
    ? `A higher threshold says “${drawn[0].label}” less often: fewer false alarms, more misses.`
    : "One class against the rest. The model itself picks the class with the largest score.";
  const section = card("Threshold and curves", lead, body);
  if (drawn.length > 1) section.firstChild.append(field("Class", chosen));
  return section;
}

function classCurves(curve, metrics, canBeSet) {
  const { thresholds, precision, recall, false_positive_rate: alarms } = curve;
  const members = metrics.per_class.find(({ label }) => label === curve.label).support;
  const [onPrecision, onRoc] = [marker(), marker()];
  const rate = members / metrics.rows;
  const at = ({ place }) => (place === undefined ? [] : `Threshold ${cutOff(thresholds[place])}`);

  const precisionChart = chart({
    label: "Precision over recall",
    x: share("Recall"),
    y: share("Precision"),
    datasets: [
      onPrecision,
      line([{ x: 0, y: precision[0] }, ...points(recall, precision)], { stepped: "after" }),
      guide(points([0, 1], [rate, rate])),
    ],
    describe: at,
  });
  const rocChart = chart({
    label: "Recall over the false positive rate",
    x: share("False positive rate"),
    y: share("Recall"),
    datasets: [
      onRoc,
      line([{ x: 0, y: 0 }, ...points(alarms, recall), { x: 1, y: 1 }]),
      diagonal(),
    ],
    describe: at,
  });

  // The curve's thresholds fall, and the slider's rise.
  const last = thresholds.length - 1;
  const slider = h("input", { type: "range", min: 0, max: last, oninput: move });
  const trade = h("div");
  function move() {
    const place = last - slider.valueAsNumber;
    const [found, threshold] = [curve.true_positives[place], cutOff(thresholds[place])];
    const f1 = (2 * found) / (members + found + curve.false_positives[place]);
    onPrecision.data[0] = { x: recall[place], y: precision[place], place };
    onRoc.data[0] = { x: alarms[place], y: recall[place], place };
    precisionChart.update();
    rocChart.update();
    slider.ariaValueText = `${threshold}: precision ${score(precision[place])}, recall ${score(recall[place])}`;
    const figures = facts([
      ["Threshold", threshold],
      ["Precision", score(precision[place])],
      ["Recall", score(recall[place])],
      ["F1", score(f1)],
      ["Found", `${count(found)} of ${count(members)}`],
      ["False alarms", count(curve.false_positives[place])],
    ]);
    const use = ["This changes nothing. To use it, pass ", h("code", `threshold=${threshold}`)];
    fill(trade, figures, canBeSet && h("small", use, " when you predict or train."));
  }
  slider.value = last - nearestToModel(curve, metrics.confusion_matrix);
  move();

  return [
    h("div.trade", field("Threshold", slider), trade),
    h(
      "div.thirds",
      figure("Precision and recall", precisionChart),
      figure("ROC", rocChart),
      figure("Calibration (larger dots hold more rows)", calibrationChart(curve)),
    ),
  ];
}

const marker = () => ({
  data: [],
  clip: 8,
  pointRadius: 6,
  pointHoverRadius: 6,
  borderWidth: 2,
  borderColor: colour("surface"),
  backgroundColor: colour("text"),
});

/** The curve's step whose hits and false alarms are nearest to the confusion matrix's. */
function nearestToModel(curve, { labels, matrix }) {
  const own = labels.indexOf(curve.label);
  const hits = matrix[own][own];
  const alarms = matrix.reduce((sum, counts) => sum + counts[own], 0) - hits;
  const gaps = curve.true_positives.map(
    (found, place) => Math.abs(found - hits) + Math.abs(curve.false_positives[place] - alarms),
  );
  return gaps.indexOf(Math.min(...gaps));
}

function calibrationChart({ mean_probability: said, observed_rate: seen, bin_rows: rows }) {
  // Dots by size and no line, so that a bin of one row does not look like a swing.
  const pointRadius = rows.map((size) => 2 + Math.min(Math.log2(size) * 0.6, 5));
  return chart({
    label: "The observed rate over the predicted probability",
    x: share("Predicted probability"),
    y: share("Observed rate"),
    datasets: [
      line(points(said, seen), { pointRadius, pointHoverRadius: 8, showLine: false }),
      diagonal(),
    ],
    describe: ({ x, y, place }) =>
      `${counted(rows[place], "row")}: said ${score(x)}, saw ${score(y)}`,
  });
}
