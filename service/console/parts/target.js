// Choosing the column to predict.

import { h } from "../dom.js";
import { count, counted, shortened } from "../format.js";
import { choices, select } from "./fields.js";

const LABEL_NAME = /(^|[\W_])(target|label|class|outcome|y)($|[\W_])/i;

/** Of the columns that are mostly filled: one named like a target, else the last or the first. */
function likelyTarget({ columns, rows }) {
  const filled = columns.filter(({ missing }) => missing < rows / 2);
  const fits = (column) => column?.can_be_target;
  const named = filled.findLast((column) => fits(column) && LABEL_NAME.test(column.name));
  const wordy = [filled.at(-1), filled[0]].filter(fits).find(({ kind }) => kind !== "number");
  return named ?? wordy ?? (filled.at(-1)?.classes ? filled.at(-1) : null);
}

/** `found` is the answer of `/inspect`. */
export function targetSelect(found) {
  if (found.labelled) return select([["", "The file's own labels"]], { name: "target" });
  function group(label, fits) {
    const members = found.columns.filter((column) => column.can_be_target === fits);
    const names = members.map(({ name }) => [name, name]);
    return names.length > 0 && h("optgroup", { label }, choices(names));
  }
  return h(
    "select",
    { name: "target", required: true, value: likelyTarget(found)?.name ?? "" },
    choices([["", "Choose a column"]]),
    group("Could be classes", true),
    group("Do not look like classes", false),
  );
}

export function describeClasses({ distinct, commonest, missing, can_be_target: fits }) {
  if (!fits) return `${counted(distinct, "different value")}, which do not look like classes.`;
  const first = commonest
    .slice(0, 4)
    .map(({ value, rows }) => `${shortened(value, 20)} (${count(rows)})`);
  const rest = distinct > first.length ? ", …" : "";
  const unlabelled = missing ? `; ${counted(missing, "row")} with none` : "";
  return `${count(distinct)} classes: ${first.join(", ")}${rest}${unlabelled}`;
}
