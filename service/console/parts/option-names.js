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

/** By code, and by a name that the page has no control for: what to say in its sentence's place. */
const ADVICE = {
  column_left_out: { keep: "To use it, choose `keep`." },
  diverged: { standardize: "Use a smaller `learning_rate`." },
  invalid_labels: { categorical: "If each value is a class, tick `all_classes`." },
  missing_target: { labels: "Add their column, or name it in `target`." },
  model_not_found: { model: "Choose one of them, or train it." },
  policy_dropped: { like: "To keep them, train with the same options." },
  training_rows: { "metrics.test": "Evaluate on other rows, or see its Result." },
};
/** The same, under any code. */
const FOR_CURL = { "curl -d": "", "--data-binary": "It may be damaged: save it again." };
const GOALS = ["min_recall", "min_precision", "costs"];
const YES_OR_NO = ["header", "day_first", "case_sensitive"];
const VALUES = { true: "Yes", false: "No" };
// Columns are quoted as options are, so these names are options only under certain codes.
const ALSO_COLUMNS = /^(target|model|loss|balance|text|group|weight|header|seed|terms|threshold)$/;
const ADVISED = {
  column_mismatch: "header",
  copied_rows: "group",
  missing_target: "target",
  unknown_labels: "target",
};

/** A full stop between backticks is the user's own, and ends nothing. */
export const sentencesOf = (message) => message.match(/(`[^`]*`|[^.]|\.(?! ))+\.? ?/g) ?? [];

const quotedIn = (text) => text.split(/`([^`]+)`/).filter((_, place) => place % 2);

/** A message of the server's, in which each option is a button that leads to its control. */
export function sentence(message, code = null) {
  const advice = new Map(Object.entries({ ...FOR_CURL, ...ADVICE[code] }));
  // The first sentence names the cause in the user's own words, and the others the way out.
  const [cause = "", ...others] = sentencesOf(message);
  const waysOut = others.map((text) => {
    const name = quotedIn(text)
      .map((quoted) => quoted.split("=")[0])
      .find((name) => advice.has(name));
    return name ? `${advice.get(name)} ` : text;
  });
  const isOption = (name, isCause) =>
    !ALSO_COLUMNS.test(name) || code === "invalid_option" || (!isCause && ADVISED[code] === name);
  const columns = quotedIn(message);
  return [cause, ...waysOut].flatMap((text, place) =>
    withButtons(text, (name) => isOption(name, place === 0), columns),
  );
}

function withButtons(text, isOption, columns) {
  return text.split(/`([^`]+)`/).map((part, place, parts) => {
    if (place % 2 === 0) {
      const follows = YES_OR_NO.includes(parts[place - 1]);
      return follows ? part.replace(/\b(true|false)\b/g, (word) => VALUES[word]) : part;
    }
    const [name, value] = part.split("=");
    const words = [LABELS, USES].find((names) => Object.hasOwn(names, name))?.[name];
    if (!words || !(value || isOption(name))) return h("code", part);
    const setting = value ? `: ${VALUES[value] ?? value}` : "";
    const onclick = () => reveal(name, columns);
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
