// The precision-recall, ROC and calibration curves, and a threshold that moves along them.

import { card, fill, h } from "../dom.js";
import { count, counted, cutOff, score } from "../format.js";
import { adjustButton } from "./adjust.js";
import { chart, colour, figure, guide, line } from "./chart.js";
import { field, pick } from "./fields.js";
import { facts } from "./headline.js";
import { stepsOf } from "./steps.js";

const share = (title) => ({ title, min: 0, max: 1 });
const points = (xs, ys) => xs.map((x, place) => ({ x, y: ys[place], place }));
const diagonal = () => guide(points([0, 1], [0, 1]));

/** Only a model of two classes takes a threshold, and only a stored `version` can save one. */
export function curves(metrics, canBeSet, version) {
  const drawn = (metrics.curves ?? []).filter(({ thresholds }) => thresholds.length);
  if (!drawn.length) return null;
  const body = h("div.stack");
  const show = () => fill(body, classCurves(drawn[chosen.selectedIndex], metrics, canBeSet, version));
  const chosen = pick(
    drawn.map(({ label }) => label),
    { onchange: show },
  );
  show();
  const lead = canBeSet
    ? `A higher threshold predicts “${drawn[0].label}” less often: fewer false alarms, more misses.`
    : "One class against the rest. The model itself picks the class with the largest score.";
  const section = card("Threshold and curves", lead, body);
  if (drawn.length > 1) section.firstChild.append(field("Class", chosen));
  return section;
}

function classCurves(curve, metrics, canBeSet, version) {
  const { thresholds, precision, recall, false_positive_rate: alarms } = curve;
  const members = metrics.per_class.find(({ label }) => label === curve.label).support;
  const [onPrecision, onRoc] = [marker(), marker()];
  const total = metrics.per_class.reduce((sum, { support }) => sum + support, 0);
  const rate = members / total;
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

  const steps = stepsOf(curve, metrics.confusion_matrix, version?.threshold ?? null);
  const slider = h("input", { type: "range", min: 0, max: steps.length - 1, oninput: move });
  const trade = h("div");
  function move() {
    const step = steps[slider.valueAsNumber];
    const threshold = step.threshold === null ? "As predicted" : cutOff(step.threshold);
    const said = step.found + step.alarms;
    const [precise, recalled] = [step.found / (said || 1), step.found / members];
    onPrecision.data[0] = { x: recalled, y: precise };
    onRoc.data[0] = { x: step.alarms / (total - members), y: recalled };
    precisionChart.update();
    rocChart.update();
    slider.ariaValueText = `${threshold}: precision ${score(precise)}, recall ${score(recalled)}`;
    const figures = facts([
      ["Threshold", threshold],
      ["Precision", score(precise)],
      ["Recall", score(recalled)],
      ["F1", score((2 * step.found) / (members + said))],
      ["Found", `${count(step.found)} of ${count(members)}`],
      ["False alarms", count(step.alarms)],
    ]);
    const canSave = canBeSet && version && !step.isOwn && threshold > 0 && threshold < 1;
    const advice = canBeSet && !version ? " To use it, train with it as the Threshold." : "";
    const note = step.isOwn
      ? "The model's own decisions, as in the confusion matrix."
      : `Moving this changes nothing.${advice}`;
    const save = canSave && adjustButton(version, threshold);
    fill(trade, figures, h("div.actions.apart", h("small", note), save));
  }
  slider.value = steps.findIndex(({ isOwn }) => isOwn);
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
