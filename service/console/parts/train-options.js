// The options of a training. Each control is named as its option is.

import { fill, h } from "../dom.js";
import { stemOf } from "../format.js";
import { checkbox, choices, more, number, option, restore, select, valuesOf } from "./fields.js";
import { goalChooser } from "./goal.js";
import { LABELS } from "./option-names.js";
import { describeClasses, targetSelect } from "./target.js";

const LOSSES = [
  ["logistic", "Logistic"],
  ["hinge", "Hinge"],
  ["perceptron", "Perceptron (Rosenblatt's rule)"],
];
const SHAPES = [
  ["auto", "The simplest that does as well"],
  ["linear", "Linear"],
  ["additive", "A curve for each column"],
  ["crossed", "Curves, and crosses of columns"],
];
const BALANCES = [
  ["none", "Leave as they are"],
  ["weights", "Weigh rare classes more"],
  ["oversample", "Repeat rare classes' rows"],
];

const chosen = (name) => number({ name, placeholder: "Chosen for you" });

/** A model's name is ASCII. A digest stands for any other letters, so that names stay apart. */
function nameFor(fileName) {
  const stem = stemOf(fileName).normalize("NFKD").replace(/\p{M}/gu, "");
  const words = stem.match(/[A-Za-z0-9][\w.-]*/g) ?? ["model"];
  const digest = [...stemOf(fileName).normalize()].reduce(
    (sum, letter) => (Math.imul(sum, 65599) + letter.codePointAt(0)) >>> 0,
    0,
  );
  const name = words.join("-");
  const isWhole = /^[ -~]*$/.test(stem) && name.length <= 90;
  return isWhole ? name : `${name.slice(0, 90)}-${digest.toString(36)}`;
}

/**
 * `found` is the answer of `/inspect`, and `earlier` holds values to start from.
 * `liveOf(name)` gives that model's live version, if it has one.
 */
export function trainOptions({ found, fileName, earlier, onTarget, liveOf }) {
  const { columns } = found;
  const target = targetSelect(found);
  const model = h("input", { name: "model", required: true, value: nameFor(fileName) });
  const positive = h("select", { name: "positive_label" });
  const threshold = chosen("threshold");
  const allClasses = checkbox(LABELS.all_classes, { name: "all_classes" });
  const [aboutTarget, aboutModel] = [h("span"), h("span")];
  const positiveField = option(positive, "What precision and recall are about.");
  const thresholdField = option(threshold, "The least probability at which it is predicted.");
  // A goal picks the threshold itself.
  const goal = goalChooser(earlier, positiveField, (name) => {
    threshold.disabled = thresholdField.hidden = positive.disabled || name !== "";
  });

  function showTarget() {
    const column = columns.find(({ name }) => name === target.value);
    const pair = column?.classes?.length === 2 ? column.classes : [];
    aboutTarget.textContent = column ? describeClasses(column) : "The column to predict.";
    fill(positive, choices([["", "Chosen for you"], ...pair.map((label) => [label, label])]));
    positive.disabled = positiveField.hidden = !pair.length;
    goal.setClasses(column?.classes ?? []);
    allClasses.hidden = allClasses.firstChild.disabled = column?.can_be_target ?? true;
    onTarget(target.value);
  }

  function showModel() {
    const live = liveOf(model.value);
    aboutModel.textContent = live
      ? `Version ${live.version} of this model is live now.`
      : "No spaces; ASCII only.";
  }

  const element = h(
    "div.stack",
    h(
      "div.fields",
      option(target, aboutTarget),
      option(model, aboutModel),
      option(select(LOSSES, { name: "loss" })),
      option(select(BALANCES, { name: "balance" })),
    ),
    goal.element,
    more(
      "More options",
      h(
        "div.fields",
        option(select(SHAPES, { name: "terms" }), "The terms that the model may use."),
        thresholdField,
        option(number({ name: "test_size", value: 0.2 })),
        option(number({ name: "folds", value: 5 }), "For cross-validation."),
        option(chosen("l2")),
        option(chosen("epochs"), "Setting this or the next two selects SGD."),
        option(chosen("batch_size")),
        option(chosen("learning_rate")),
        option(number({ name: "seed", value: 0 })),
      ),
    ),
    h(
      "div.actions.checks",
      allClasses,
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
  const values = () => ({ ...valuesOf(element), costs: goal.costs() });
  return { element, values, refresh: showModel };
}
