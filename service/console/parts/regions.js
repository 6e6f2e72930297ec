// The decision regions over two numeric features, beneath a sample of the rows.

import { post } from "../api.js";
import { card, h } from "../dom.js";
import { shortened } from "../format.js";
import { chart, colour } from "./chart.js";
import { featuresOf, usualRow } from "./features.js";
import { load } from "./feedback.js";
import { field, pick } from "./fields.js";
import { filePicker } from "./file-picker.js";
import { classColour, GRID, regionsBackdrop } from "./regions-backdrop.js";
import { rowsOf, sampleOf, trainingSample } from "./sample.js";

const MOST_FEATURES = 1000;
const MOST_CLASSES = 50;
const SHAPES = ["circle", "triangle", "rect", "rectRot"];
const SHAPE_SIGNS = ["●", "▲", "■", "◆"];

export function regions(version) {
  const features = featuresOf(version);
  const numeric = features.filter(({ kind }) => kind === "number");
  const isTooLarge = features.length > MOST_FEATURES || version.classes.length > MOST_CLASSES;
  if (numeric.length < 2 || isTooLarge) return null;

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

  function show() {
    const [x, y] = axes.map(({ selectedIndex }) => numeric[selectedIndex]);
    return load(body, async () => {
      if (x === y) return h("p.empty", "Choose two different columns.");
      const found = await sample?.().catch(picker.explain);
      const points = (found ? rowsOf(found, [x, y], version) : [])
        .filter(({ cells }) => cells.every((cell) => typeof cell === "number"))
        .map(({ cells, place }) => ({ x: cells[0], y: cells[1], place }));
      return draw(version, x, y, points);
    });
  }

  show();
  const lead =
    features.length === 2
      ? "The shade is the prediction, and a point is a row in its true class's colour."
      : "The shade is the prediction with every other column at its usual value, so a row can " +
        "lie in another class's shade and still be predicted right.";
  const section = card("Decision regions", lead, body, !sample && picker.element);
  section.firstChild.append(h("div.actions", field("Across", axes[0]), field("Up", axes[1])));
  return section;
}

/** The places of `names`, those that move the scores most first. */
function weightiest({ effects }, names) {
  const sizes = new Map(effects.columns.map(({ column, importance }) => [column, importance]));
  return [...names.keys()].sort((a, b) => sizes.get(names[b]) - sizes.get(names[a]));
}

function extent(values, { mean, std }) {
  let [min, max] = [Math.min(...values), Math.max(...values)];
  if (!(min < max)) [min, max] = [mean - 2.5 * std, mean + 2.5 * std];
  const margin = (max - min) / 20 || 1;
  return { min: min - margin, max: max + margin, ticks: { includeBounds: false } };
}

async function scoreGrid(version, x, y, across, up) {
  const features = featuresOf(version);
  const usual = usualRow(version);
  const step = ({ min, max }, place) => min + ((max - min) * place) / (GRID - 1);
  const grid = Array.from({ length: GRID * GRID }, (_, place) =>
    usual
      .with(features.indexOf(x), step(across, place % GRID))
      .with(features.indexOf(y), step(up, Math.floor(place / GRID))),
  );
  // Not /predict, which would count these rows among the model's real predictions.
  const {
    scores,
    classes,
    positive_label: positive,
  } = await post("decision_function", {
    model: version.model,
    version: version.version,
    feature_names: features.map(({ name }) => name),
    features: grid,
  });
  const perClass = (score) => classes.map((label) => (label === positive ? score : 0));
  return positive === null ? scores : scores.map(perClass);
}

async function draw(version, x, y, points) {
  const { classes } = version;
  const across = extent(
    points.map((point) => point.x),
    x,
  );
  const up = extent(
    points.map((point) => point.y),
    y,
  );
  const scores = await scoreGrid(version, x, y, across, up);
  const datasets = [...classes.keys(), -1].map((place) => ({
    data: points.filter((point) => point.place === place),
    pointStyle: SHAPES[place % SHAPES.length],
    pointRadius: place % SHAPES.length ? 4.5 : 3.5,
    backgroundColor: place < 0 ? colour("muted") : classColour(place),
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
    plugins: [regionsBackdrop(scores, classes)],
  });
  box.classList.add("tall");
  const legend = classes.map((label, place) => {
    const sign = SHAPE_SIGNS[place % SHAPES.length];
    return h(
      "li",
      h("span", { "--colour": classColour(place), "aria-hidden": true }, sign),
      `${label}`,
    );
  });
  return [box, h("ul.legend", legend)];
}
