// The API's options as the page calls them, and the server's messages in those words.

import { h, href } from "../dom.js";

/** The label of the control that is named as each option is. */
export const LABELS = {
  header: "First row holds names",
  delimiter: "Separator",
  decimal: "Decimal mark",
  day_first: "Day before month",
  charset: "Text encoding",
  sheet: "Sheet",
  missing_values: "Marks of no value",
  case_sensitive: "Letter case matters",
  id_column: "Id column",
  target: "Target",
  model: "Model name",
  loss: "Loss",
  balance: "Uneven classes",
  positive_label: "Positive class",
  threshold: "Threshold",
  min_recall: "Minimum recall",
  min_precision: "Minimum precision",
  costs: "Goal",
  terms: "Shape",
  test_size: "Share held out",
  folds: "Folds",
  l2: "L2 penalty",
  epochs: "Epochs",
  batch_size: "Batch size",
  learning_rate: "Learning rate",
  seed: "Seed",
  tune: "Tune",
  all_classes: "Each value is a class",
};

/** The options that name columns, as choices under a column's Use. */
export const USES = {
  ignore: "Leave out",
  keep: "Feature",
  categorical: "Feature, as categories",
  text: "Feature, as text",
  id_column: "Row id",
  group: "Group: split together",
  order_by: "Time: test on later rows",
  weight: "Weight of the row",
};

const REWORDINGS = [
  [/ If it was sent with `curl -d`.*/, ""],
  [/, and send its bytes as they are \(.*?\)/, ""],
  [/,? or (send `labels`( as text)?|`standardize=true`)/, ""],
  [/name the target in `categorical` too/, "tick `all_classes`"],
  [/Name it in (`keep`) to use it/, "To use it, choose $1"],
  [/Set `model` to one of/, "Choose one of"],
  [/read `metrics.test` of its training/, "see its Result"],
  [/`like=live`/, "the same options"],
  [/ (to )?true( if| or)/, " $1Yes$2"],
  [/ (to|or) false\b/, " $1 No"],
];
const GOALS = ["min_recall", "min_precision", "costs"];
const VALUES = { true: "Yes", false: "No" };
// Columns are quoted as options are. One of these names is an option only where it is advised.
const ALSO_COLUMNS = /^(target|model|loss|balance|text|group|weight|header|sheet|seed|terms|threshold)$/;
const ADVISING = /\b(set|check|option|another in|it in|together with|`header` or) $|; $/i;

/** A message of the server's, in which each option is a button that leads to its control. */
export function sentence(message) {
  const text = REWORDINGS.reduce((text, rule) => text.replace(...rule), message);
  const parts = text.split(/`([^`]+)`/);
  const quoted = parts.filter((_, place) => place % 2);
  return parts.map((part, place) => {
    if (place % 2 === 0) return part;
    const [name, value] = part.split("=");
    const words = [LABELS, USES].find((names) => Object.hasOwn(names, name))?.[name];
    const isOption = value || !ALSO_COLUMNS.test(name) || ADVISING.test(parts[place - 1]);
    if (!words || !isOption) return h("code", part);
    const setting = value ? `: ${VALUES[value] ?? value}` : "";
    const onclick = () => reveal(name, quoted);
    return h("button.inline", { type: "button", onclick }, `“${words}${setting}”`);
  });
}

/** An option's own control; or the Use of the first of `columns` that the table has. */
function controlOf(name, columns) {
  const uses = Object.hasOwn(USES, name) ? [...document.querySelectorAll("[data-column]")] : [];
  const visible = uses.filter(({ hidden }) => !hidden);
  const named = visible.find(({ dataset }) => columns.includes(dataset.column));
  const own = (name) => document.querySelector(`main [name="${name}"]:enabled`);
  if (GOALS.includes(name)) return own(name) ?? own("goal");
  return own(name) ?? named ?? visible[0];
}

function reveal(name, columns) {
  function focus() {
    const control = controlOf(name, columns);
    control?.closest("details")?.setAttribute("open", "");
    control?.scrollIntoView({ block: "center" });
    control?.focus();
    return control;
  }
  if (focus()) return;
  // The training form has every other control.
  addEventListener("viewshown", focus, { once: true });
  location.hash = href();
}
