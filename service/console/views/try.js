// One row: its prediction, the reasons for it, and the same call as a command.

import { post } from "../api.js";
import { card, h } from "../dom.js";
import { amount, cutOff, percent, signedAmount } from "../format.js";
import { bars, largest } from "../parts/bars.js";
import { curl } from "../parts/curl.js";
import { featuresOf, usualValue } from "../parts/features.js";
import { empty, load, warnings } from "../parts/feedback.js";
import { field, form, number, select } from "../parts/fields.js";

const MOST_CLASSES = 6;
const MOST_COLUMNS = 10;
const MISSING = ["", "(missing)"];

function controlFor(column) {
  const value = String(usualValue(column) ?? "");
  if (column.kind === "number") return number({ value, placeholder: MISSING[1] });
  const values = column.kind === "boolean" ? [true, false] : column.categories;
  return select([...values.map((each) => [each, each]), MISSING], { value });
}

function valueOf({ kind }, { value }) {
  if (value === "") return null;
  return kind === "number" ? Number(value) : kind === "boolean" ? value === "true" : value;
}

export function tryTab(version) {
  const features = featuresOf(version);
  const controls = features.map(controlFor);
  const answer = h("div.sections", empty("Fill in a row and press Predict."));

  async function submit() {
    const row = features.map((column, place) => [column.name, valueOf(column, controls[place])]);
    await load(answer, () => predict(version, Object.fromEntries(row)));
    answer.firstChild.scrollIntoView({ block: "nearest" });
  }

  const fields = h(
    "div.fields.row",
    features.map(({ name }, place) => field(name, controls[place])),
  );
  const lead = "It starts with each column's usual value. An empty one counts as missing.";
  const row = form(submit, fields, h("div.actions", h("button.primary", "Predict")));
  return h("div.halves.top-aligned", card("A row", lead, row), answer);
}

async function predict(details, features) {
  const call = { model: details.model, version: details.version, features };
  const body = { ...call, probabilities: true };
  const [predicted, explained] = await Promise.all([post("predict", body), post("explain", call)]);
  return [
    prediction(predicted, details),
    warnings(predicted.warnings),
    explanation(explained, details.positive_label),
    card("The same call", null, curl("predict", body)),
  ];
}

function prediction(
  { predictions, classes, probabilities },
  { threshold, positive_label: positive },
) {
  const items = probabilities[0].map((value, place) => ({
    name: classes[place],
    value,
    text: percent(value),
  }));
  const notes = [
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
  const item = (name, value) => ({ name, value, text: signedAmount(value) });
  const sum = (items) => items.reduce((total, { value }) => total + value, 0);
  const shares = Object.entries(contributions[0]).map(([name, value]) => item(name, value));
  const shown = largest(shares, MOST_COLUMNS);
  const others = shares.length - shown.length;
  if (others) shown.push(item(`${others} more`, sum(shares) - sum(shown)));
  const lead =
    `An average row scores ${amount(base)} for “${positive ?? predictions[0]}”. ` +
    `These shares bring this one to ${amount(base + sum(shares))}.`;
  return card("Why", lead, bars("Shares of the score", shown));
}
