// The decision regions over two numeric features, beneath a sample of the rows.

import { post } from "../api.js";
import { card, h } from "../dom.js";
import { percent, shortened } from "../format.js";
import { chart, colour } from "./chart.js";
import { featuresOf, usualRow } from "./features.js";
import { load } from "./feedback.js";
import { field, pick } from "./fields.js";
import { filePicker } from "./file-picker.js";
import { coloursOf, GRID, MOST_CLASSES, regionsBackdrop, shadeAt } from "./regions-backdrop.js";
import { rowsOf, sampleOf, trainingSample } from "./sample.js";

const MOST_FEATURES = 50;
/** Of the rows that are predicted to be of any one class, so many must lie in its shade. */
const LEAST_AGREEMENT = 0.85;
const SHAPES = ["circle", "triangle", "rect", "rectRot"];
const SHAPE_SIGNS = ["●", "▲", "■", "◆"];

export function regions(version) {
  const features = featuresOf(version);
  const numeric = features.filter(({ kind }) => kind === "number");
  const isTooLarge = features.length > MOST_FEATURES || version.classes.length > MOST_CLASSES;
  if (numeric.length < 2 || isTooLarge || !twoNumbersLead(version, numeric)) return null;

  const body = h("div.stack");
  const names = numeric.map(({ name }) => name);
  const axes = weightiest(version, names)
    .slice(0, 2)
    .sort((a, b) => a - b)
    .map((selectedIndex) => pick(names, { selectedIndex, onchange: show }));
  const picker = filePicker({ prompt: "Choose a file to show its rows here", onChange: read });
  let sample = trainingSample(version);

  function read() {
    sample = sampleOf(picker.snapshot());
    show();
  }

  async function picture() {
    const [x, y] = axes.map(({ selectedIndex }) => numeric[selectedIndex]);
    if (x === y) return h("p.empty", "Choose two different columns.");
    const found = await sample?.().catch(picker.explain);
    if (!found && features.length > 2) return null;
    const points = found ? await pointsOf(found, version, x, y) : [];
    const [across, up] = [extent(points, "x", x), extent(points, "y", y)];
    const scores = await scoreGrid(version, x, y, across, up);
    const agreement = leastAgreement(points, scores, across, up);
    if (agreement >= LEAST_AGREEMENT) return draw(version, { x, y, across, up }, scores, points);
    const reason =
      "These two columns alone would mislead: of the rows that are given one of the classes, " +
      `only ${percent(agreement)} would lie in its shade.`;
    return h("p.muted", reason);
  }

  function show() {
    return load(body, picture);
  }

  const lead =
    "The shade is the prediction" +
    (features.length > 2 ? " with the other columns at their usual values" : "") +
    ", and a point is a row in its true class's colour.";
  const section = card("Decision regions", lead, body, !sample && picker.element);
  section.firstChild.append(h("div.actions", field("Across", axes[0]), field("Up", axes[1])));
  show();
  return section;
}

/** Whether two numeric columns hold most of the score's variance. If not, no picture can be true. */
function twoNumbersLead({ effects: { columns } }, numeric) {
  const variance = (effects) => effects.reduce((sum, { importance }) => sum + importance ** 2, 0);
  const numbers = columns.filter(({ column }) => numeric.some(({ name }) => name === column));
  return variance(numbers.slice(0, 2)) >= variance(columns) / 2;
}

/** The places of `names`, those that move the scores most first. */
function weightiest({ effects }, names) {
  const sizes = new Map(effects.columns.map(({ column, importance }) => [column, importance]));
  return [...names.keys()].sort((a, b) => sizes.get(names[b]) - sizes.get(names[a]));
}

function extent(points, axis, { mean, std }) {
  const values = points.map((point) => point[axis]);
  let [min, max] = [Math.min(...values), Math.max(...values)];
  if (!(min < max)) [min, max] = [mean - 2.5 * std, mean + 2.5 * std];
  const margin = (max - min) / 20 || 1;
  return { min: min - margin, max: max + margin, ticks: { includeBounds: false } };
}

/** Rows × classes; null for a row that cannot be scored. */
async function scoresOf(version, rows) {
  const { scores } = await post("decision_function", {
    model: version.model,
    version: version.version,
    feature_names: featuresOf(version).map(({ name }) => name),
    features: rows,
    on_error: "skip",
    count_traffic: false,
  });
  const { classes, positive_label: positive } = version;
  const perClass = (score) => classes.map((label) => (label === positive ? score : 0));
  return scores.map((score) => (typeof score === "number" ? perClass(score) : score));
}

function scoreGrid(version, x, y, across, up) {
  const [features, usual] = [featuresOf(version), usualRow(version)];
  const step = ({ min, max }, place) => min + ((max - min) * place) / (GRID - 1);
  const grid = Array.from({ length: GRID * GRID }, (_, place) =>
    usual
      .with(features.indexOf(x), step(across, place % GRID))
      .with(features.indexOf(y), step(up, Math.floor(place / GRID))),
  );
  return scoresOf(version, grid);
}

/** The sample's rows, with the places of their true class and of their prediction. */
async function pointsOf(found, version, x, y) {
  const features = featuresOf(version);
  const rows = rowsOf(found, features, version);
  const scores = await scoresOf(
    version,
    rows.map(({ cells }) => cells),
  );
  return rows
    .map(({ cells, place }, row) => ({
      x: cells[features.indexOf(x)],
      y: cells[features.indexOf(y)],
      place,
      predicted: scores[row]?.indexOf(Math.max(...scores[row])),
    }))
    .filter(({ x, y, predicted }) => [x, y, predicted].every(Number.isFinite));
}

/** Class by class, since one shade everywhere would agree with most rows of a lopsided table. */
function leastAgreement(points, scores, across, up) {
  const along = ({ min, max }, value) => (value - min) / (max - min);
  const agrees = ({ x, y, predicted }) =>
    shadeAt(scores, along(across, x), along(up, y)) === predicted;
  const classes = [...Map.groupBy(points, ({ predicted }) => predicted).values()];
  return Math.min(1, ...classes.map((rows) => rows.filter(agrees).length / rows.length));
}

function draw(version, { x, y, across, up }, scores, points) {
  const [{ classes }, colours] = [version, coloursOf(version)];
  const datasets = [...classes.keys(), -1].map((place) => ({
    data: points.filter((point) => point.place === place),
    pointStyle: SHAPES[place % SHAPES.length],
    pointRadius: place % SHAPES.length ? 4.5 : 3.5,
    backgroundColor: place < 0 ? colour("muted") : colours[place],
    borderColor: colour("surface"),
    borderWidth: 0.5,
  }));
  // Rare classes go on top.
  datasets.sort((a, b) => a.data.length - b.data.length);
  const box = chart({
    label: `The predicted class over ${x.name} and ${y.name}`,
    x: { title: shortened(x.name, 45), ...across },
    y: { title: shortened(y.name, 45), ...up },
    datasets,
    describe: (point) => `${classes[point.place] ?? "No class"}: ${point.x}, ${point.y}`,
    plugins: [regionsBackdrop(scores, classes, colours)],
  });
  box.classList.add("tall");
  const legend = classes.map((label, place) => {
    const sign = SHAPE_SIGNS[place % SHAPES.length];
    return h(
      "li",
      h("span", { "--colour": colours[place], "aria-hidden": true }, sign),
      `${label}`,
    );
  });
  return [box, h("ul.legend", legend)];
}
