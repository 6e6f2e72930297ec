// One row: its prediction, the reasons for it, and the same call as a command.

import { post } from "../api.js";
import { card, h } from "../dom.js";
import { amount, cutOff, percent, effect } from "../format.js";
import { bars, largest } from "../parts/bars.js";
import { curl } from "../parts/curl.js";
import { featuresOf, usualValue } from "../parts/features.js";
import { empty, load, warnings } from "../parts/feedback.js";
import { field, form, number, select } from "../parts/fields.js";
import { placeOf, rowsOf, trainingSample } from "../parts/sample.js";

const MOST_CLASSES = 6;
const MOST_COLUMNS = 10;
/** Shares below this hardly move a probability, and should not look as if they did. */
const NOTABLE_SHARE = 0.5;
const MOST_UNSCROLLED = 40;
const MISSING = ["", "(missing)"];

const choicesOf = ({ kind, categories }) => (kind === "boolean" ? [true, false] : categories);
const isTyped = ({ kind }) => kind === "number" || kind === "date";
const text = (properties) => h("input", { type: "text", ...properties });

function controlFor(column) {
  const control = isTyped(column)
    ? (column.kind === "number" ? number : text)({ placeholder: MISSING[1] })
    : select([...choicesOf(column).map((each) => [each, each]), MISSING]);
  setValue(control, column, usualValue(column));
  return control;
}

function setValue(control, column, cell) {
  if (isTyped(column) || cell === null) {
    control.value = cell ?? "";
    return;
  }
  const choice = choicesOf(column)[placeOf(cell, choicesOf(column))];
  // A rare category has no weight of its own, and so is not among the choices.
  if (choice === undefined) control.add(new Option(cell, cell));
  control.value = choice ?? cell;
}

function valueOf({ kind }, { value }) {
  if (value === "") return null;
  return kind === "number" ? Number(value) : kind === "boolean" ? value === "true" : value;
}

export function tryTab(version) {
  const features = featuresOf(version);
  const controls = features.map(controlFor);
  const answer = h("div.sections", empty("Fill in a row and press Predict."));

  const sample = trainingSample(version);
  let taken = 0;

  async function takeRow() {
    const rows = rowsOf(await sample(), features, version);
    // The sample is in the file's order, which is often by class, so stride through it.
    const { cells, place } = rows[Math.floor(((taken++ * 0.618) % 1) * rows.length)];
    cells.forEach((cell, index) => setValue(controls[index], features[index], cell));
    return version.classes[place];
  }

  async function submit(button) {
    await load(answer, async () => {
      const truth = button?.value === "take" ? await takeRow() : undefined;
      const row = features.map((column, place) => [column.name, valueOf(column, controls[place])]);
      return predict(version, Object.fromEntries(row), truth);
    });
    answer.firstChild.scrollIntoView({ block: "nearest" });
  }

  const fields = h(
    features.length > MOST_UNSCROLLED ? "div.fields.row.long" : "div.fields.row",
    features.map(({ name }, place) => field(name, controls[place])),
  );
  const lead = "It starts with each column's usual value. An empty one counts as missing.";
  const take =
    sample && h("button", { value: "take", formNoValidate: true }, "Take a row from the file");
  const row = form(submit, fields, h("div.actions", h("button.primary", "Predict"), take));
  return h("div.halves.top-aligned", card("A row", lead, row), answer);
}

async function predict(details, features, truth) {
  const call = { model: details.model, version: details.version, features };
  const body = { ...call, probabilities: true };
  const [predicted, explained] = await Promise.all([post("predict", body), post("explain", call)]);
  return [
    prediction(predicted, details, truth),
    warnings(predicted.warnings),
    explanation(explained, details.positive_label),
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
    threshold !== null && `It says “${positive}” from a probability of ${cutOff(threshold)}.`,
    classes.length > MOST_CLASSES && `The ${MOST_CLASSES} likeliest of ${classes.length} classes.`,
  ];
  return card(
    "Prediction",
    null,
    h("p.prediction", { role: "status" }, String(predictions[0])),
    bars("Probabilities", largest(items, MOST_CLASSES), 1),
    notes.map((note) => note && h("small", note)),
  );
}

function explanation({ predictions, base: [base], contributions }, positive) {
  const item = (name, value) => ({ name, value, text: effect(value) });
  const sum = (items) => items.reduce((total, { value }) => total + value, 0);
  const shares = Object.entries(contributions[0]).map(([name, value]) => item(name, value));
  const shown = largest(shares, MOST_COLUMNS);
  const others = shares.length - shown.length;
  if (others) shown.push(item(`${others} more`, sum(shares) - sum(shown)));
  const lead =
    `An average row scores ${amount(base)} for “${positive ?? predictions[0]}”. ` +
    `These shares bring this one to ${amount(base + sum(shares))}.`;
  return card("Why", lead, bars("Shares of the score", shown, NOTABLE_SHARE));
}
