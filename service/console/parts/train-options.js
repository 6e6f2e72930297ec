// The options of a training. Each control is named as its option is.

import { fill, h } from "../dom.js";
import { count, counted, shortened } from "../format.js";
import { checkbox, choices, field, more, number, restore, select, valuesOf } from "./fields.js";

const LABEL_NAME = /(^|[\W_])(target|label|class|outcome|y)($|[\W_])/i;
const LOSSES = [
  ["logistic", "Logistic"],
  ["hinge", "Hinge"],
  ["perceptron", "Perceptron (Rosenblatt's rule)"],
];
const BALANCES = [
  ["none", "Leave as they are"],
  ["weights", "Weigh rare classes more"],
  ["oversample", "Repeat rare classes' rows"],
];

/** A column that is named like a target; else the last or the first. None if it is unclear. */
function likelyTarget(columns) {
  const fitting = columns.filter((column) => column.can_be_target);
  const ends = [columns.at(-1), columns[0]].filter((column) => column.can_be_target);
  const named = fitting.findLast(({ name }) => LABEL_NAME.test(name));
  const wordy = ends.find(({ kind }) => kind !== "number");
  return named ?? wordy ?? (columns.at(-1).classes ? columns.at(-1) : null);
}

function targetSelect({ columns, labelled }) {
  if (labelled) return select([["", "The file's own labels"]], { name: "target" });
  const group = (label, members) =>
    members.length > 0 &&
    h("optgroup", { label }, choices(members.map(({ name }) => [name, name])));
  return h(
    "select",
    { name: "target", required: true, value: likelyTarget(columns)?.name ?? "" },
    choices([["", "Choose a column"]]),
    group(
      "Could be classes",
      columns.filter((column) => column.can_be_target),
    ),
    group(
      "Do not look like classes",
      columns.filter((column) => !column.can_be_target),
    ),
  );
}

function describeClasses({ distinct, commonest, can_be_target: fits }) {
  if (!fits) return `${counted(distinct, "different value")}, which do not look like classes.`;
  const first = commonest
    .slice(0, 4)
    .map(({ value, rows }) => `${shortened(value, 20)} (${count(rows)})`);
  return `${count(distinct)} classes: ${first.join(", ")}${distinct > first.length ? ", …" : ""}`;
}

/** A model's name may hold only ASCII letters, digits, dots, dashes and underscores. */
function nameFor(fileName) {
  const stem = fileName
    .normalize("NFKD")
    .replace(/\p{M}/gu, "")
    .replace(/(\.\w+)?(\.gz)?$/, "");
  return (
    stem
      .match(/[A-Za-z0-9][\w.-]*/g)
      ?.join("-")
      .slice(0, 100) ?? "model"
  );
}

/**
 * `found` is the answer of `/inspect`, and `earlier` holds values to start from.
 * `liveVersionOf(name)` gives the number of that model's live version, if it has one.
 */
export function trainOptions({ found, fileName, earlier, onTarget, liveVersionOf }) {
  const { columns } = found;
  const target = targetSelect(found);
  const model = h("input", { name: "model", required: true, value: nameFor(fileName) });
  const positive = h("select", { name: "positive_label" });
  const threshold = number({ name: "threshold", min: 0, max: 1, placeholder: "Chosen for you" });
  const [aboutTarget, aboutModel] = [h("span"), h("span")];
  const chosen = (name, others) => number({ name, placeholder: "Chosen for you", ...others });
  const forTwoClasses = [
    field("Positive class", positive, "What precision and recall are about."),
    field("Threshold", threshold, "The probability from which to say it."),
  ];

  function showTarget() {
    const column = columns.find(({ name }) => name === target.value);
    const pair = column?.classes?.length === 2 ? column.classes : [];
    aboutTarget.textContent = column ? describeClasses(column) : "The column to predict.";
    fill(positive, choices([["", "Chosen for you"], ...pair.map((label) => [label, label])]));
    positive.disabled = threshold.disabled = !pair.length;
    for (const element of forTwoClasses) element.hidden = !pair.length;
    onTarget(target.value);
  }

  function showModel() {
    const live = liveVersionOf(model.value);
    aboutModel.textContent = live
      ? `Version ${live} of this model is live now.`
      : "No spaces; ASCII only.";
  }

  const element = h(
    "div.stack",
    h(
      "div.fields",
      field("Target", target, aboutTarget),
      field("Model name", model, aboutModel),
      field("Loss", select(LOSSES, { name: "loss" })),
      field("Uneven classes", select(BALANCES, { name: "balance" })),
    ),
    more(
      "More options",
      h(
        "div.fields",
        forTwoClasses,
        field("Share held out", number({ name: "test_size", min: 0, max: 0.99, value: 0.2 })),
        field(
          "Folds",
          number({ name: "folds", min: 2, max: 100, step: 1, value: 5 }),
          "For cross-validation.",
        ),
        field("L2 penalty", chosen("l2", { min: 0 })),
        field(
          "Epochs",
          chosen("epochs", { min: 1, step: 1 }),
          "Setting this or the next two selects SGD.",
        ),
        field("Batch size", chosen("batch_size", { min: 1, step: 1 })),
        field("Learning rate", chosen("learning_rate", { min: 0 })),
        field("Seed", number({ name: "seed", min: 0, step: 1, value: 0 })),
      ),
    ),
    h(
      "div.actions.checks",
      checkbox("Tune: slower, and often more accurate", { name: "tune" }),
      checkbox("Make the new version live", { name: "promote", checked: true }),
    ),
  );
  target.onchange = showTarget;
  model.oninput = showModel;
  restore(element, earlier);
  showTarget();
  restore(element, earlier); // Again, now that the positive class has its choices.
  showModel();
  return { element, values: () => valuesOf(element), refresh: showModel };
}
