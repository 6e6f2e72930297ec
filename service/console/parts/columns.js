// A file's columns as the service read them, and the use that each is put to.

import { h } from "../dom.js";
import { count, shortened } from "../format.js";
import { select } from "./fields.js";
import { sentence, USES } from "./option-names.js";
import { table } from "./table.js";

const USABLE = ["number", "boolean", "category", "date", "text"];
const LISTS = ["ignore", "keep", "categorical", "text"];
const SINGLES = ["id_column", "group", "order_by"];

const brief = (value) =>
  shortened(typeof value === "number" && value % 1 ? Number(value.toPrecision(6)) : value, 24);

/** The choices for a column. The first, which is what training does unasked, has no value. */
function usesOf({ kind, problem, commonest }) {
  const offer = (first, ...others) => [["", USES[first]], ...others.map((use) => [use, USES[use]])];
  if (problem) return offer("keep", "categorical", "ignore");
  if (kind === "constant") return offer("ignore");
  if (!USABLE.includes(kind)) return offer("ignore", "keep", "text", ...SINGLES);
  const others = { number: ["categorical"], text: ["categorical"], category: ["text"] }[kind] ?? [];
  const uses = offer("keep", ...others, "ignore", ...SINGLES);
  if (kind === "number") uses.push(["weight", USES.weight]);
  const isCodes = kind === "category" && commonest.every(({ value }) => /^\d+$/.test(value));
  return isCodes ? uses.toSpliced(1, 0, ["keep", "Feature, as numbers"]) : uses;
}

/** The table, and the options of `/train` that its choices stand for. They are kept in `uses`. */
export function columnChooser({ columns, sample }, uses) {
  const offered = new Map(columns.map((column) => [column.name, usesOf(column)]));
  for (const [name, use] of uses) {
    if (!offered.get(name)?.some(([each]) => each === use)) uses.delete(name);
  }
  const controls = new Map();
  let target = null;

  function choose(name, use) {
    if (!LISTS.includes(use)) {
      for (const [other, its] of uses) if (its === use) uses.delete(other);
    }
    uses.set(name, use);
    controls.forEach(refresh);
  }

  function refresh({ control, mark }, name) {
    control.value = uses.get(name) ?? "";
    control.hidden = name === target;
    mark.hidden = name !== target;
  }

  function useCell({ name }) {
    const onchange = () => choose(name, control.value);
    const control = select(offered.get(name), { "aria-label": `Use of ${name}`, onchange });
    control.dataset.column = name;
    const mark = h("span.badge.accent", "Target");
    controls.set(name, { control, mark });
    refresh({ control, mark }, name);
    return [control, mark];
  }

  function examples({ place, kind, distinct, commonest }) {
    const values =
      kind === "category" || distinct === commonest.length
        ? commonest.map(({ value }) => value)
        : sample.map((row) => row[place]);
    const shown = [...new Set(values)].filter((value) => value !== null).slice(0, 3);
    return shown.map(brief).join(" · ");
  }

  const layout = [
    ["Column", ({ name, problem }) => [name, problem && h("small.problem", sentence(problem))]],
    ["Read as", ({ kind, problem }) => (problem ? "unclear" : kind)],
    ["Missing", ({ missing }) => count(missing), "figure optional"],
    ["Distinct", ({ distinct }) => count(distinct), "figure optional"],
    ["Examples", examples, "muted optional"],
    ["Use", useCell, "use"],
  ];
  const placed = columns.map((column, place) => ({ ...column, place }));
  // A column with a problem would stop the training, so it must not be out of sight.
  const listed = placed.toSorted((a, b) => Boolean(b.problem) - Boolean(a.problem));
  return {
    element: table("Columns", layout, listed, 30),
    setTarget(name) {
      target = name;
      controls.forEach(refresh);
    },
    options() {
      const options = Object.fromEntries(LISTS.map((list) => [list, []]));
      for (const [name, use] of uses) {
        if (name === target || !use) continue;
        if (LISTS.includes(use)) options[use].push(name);
        else options[use] = name;
      }
      return options;
    },
  };
}
