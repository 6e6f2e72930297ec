// One row: its prediction, the reasons for it, and the same call as a command.

import { ApiError, post } from "../api.js";
import { card, h } from "../dom.js";
import { percent } from "../format.js";
import { bars, largest } from "../parts/bars.js";
import { curl } from "../parts/curl.js";
import { explanation, WITH_REASONS } from "../parts/explanation.js";
import { featuresOf, usualRow } from "../parts/features.js";
import { empty, load, warnings } from "../parts/feedback.js";
import { field, form } from "../parts/fields.js";
import { sentencesOf } from "../parts/option-names.js";
import { controlFor } from "../parts/row-controls.js";
import { rowsOf, trainingSample } from "../parts/sample.js";

const MOST_CLASSES = 6;
const MOST_UNSCROLLED = 40;

export function tryTab(version) {
  const features = featuresOf(version);
  const controls = features.map(controlFor);
  const write = (cells) => cells.forEach((cell, place) => controls[place].write(cell));
  write(usualRow(version));
  const answer = h("div.sections", empty("Fill in a row and press Predict."));

  const sample = trainingSample(version);
  let taken = 0;

  async function takeRow() {
    const rows = rowsOf(await sample(), features, version);
    // The sample is in the file's order, which is often by class, so stride through it.
    const { cells, place } = rows[Math.floor(((taken++ * 0.618) % 1) * rows.length)];
    write(cells);
    return version.classes[place];
  }

  async function submit(button) {
    await load(answer, async () => {
      const truth = button?.value === "take" ? await takeRow() : undefined;
      const row = features.map(({ name }, place) => [name, controls[place].read()]);
      return predict(version, Object.fromEntries(row), truth, flip).catch(aboutField);
    });
    answer.firstChild.scrollIntoView({ block: "nearest" });
  }

  function flip(column, value) {
    controls[features.findIndex(({ name }) => name === column)].write(value);
    submit();
  }

  // Through `load`, so that an answer on its way for the earlier row is dropped too.
  const oninput = () => load(answer, () => empty("The row has changed. Press Predict."));
  const fields = h(
    features.length > MOST_UNSCROLLED ? "div.fields.row.long" : "div.fields.row",
    { oninput },
    controls.map(({ input, element }, place) => field(features[place].name, input, null, element)),
  );
  const lead =
    "It starts with rounded means and commonest categories. An empty field counts as missing.";
  const take =
    sample && h("button", { value: "take", formNoValidate: true }, "Take a row from the file");
  const row = form(submit, fields, h("div.actions", h("button.primary", "Predict"), take));
  return h("div.halves.top-aligned", card("A row", lead, row), answer);
}

/** The service's way out of a bad cell is an option for files. Here the cell can be changed. */
function aboutField(error) {
  if (!error.errors?.[0]?.column) throw error;
  const cause = sentencesOf(error.errors[0].detail)[0].trim();
  throw new ApiError(error.code, `${cause} Correct it, or leave its field empty.`, error.status);
}

async function predict(details, features, truth, onFlip) {
  const call = { model: details.model, version: details.version, features };
  const body = { ...call, probabilities: true };
  const [predicted, explained] = await Promise.all([
    post("predict", { ...body, count_traffic: false }),
    post("explain", { ...call, ...WITH_REASONS }),
  ]);
  return [
    prediction(predicted, details, truth),
    warnings(predicted.warnings),
    explanation(explained, details, onFlip),
    card("The same call", null, curl("predict", body)),
  ];
}

function prediction(
  { predictions, classes, probabilities },
  { threshold, positive_label: positive },
  truth,
) {
  const items = probabilities[0].map((value, place) => ({
    name: classes[place],
    value,
    text: percent(value),
  }));
  const notes = [
    truth !== undefined && `In the file, this row is “${truth}”.`,
    threshold !== null &&
      `The model predicts “${positive}” when its probability is at least ${percent(threshold)}.`,
    classes.length > MOST_CLASSES && `The ${MOST_CLASSES} likeliest of ${classes.length} classes.`,
  ];
  return card(
    "Prediction",
    null,
    h("p.prediction", { role: "status" }, String(predictions[0])),
    bars("Probabilities", largest(items, MOST_CLASSES), { least: 1 }),
    notes.map((note) => note && h("small", note)),
  );
}
