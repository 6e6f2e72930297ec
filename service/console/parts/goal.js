// What a training should aim for, in plain words.

import { fill, h } from "../dom.js";
import { shortened } from "../format.js";
import { AUTO, choices, field, number, option } from "./fields.js";

const FLOORS = [
  ["min_recall", "Miss few: a minimum recall"],
  ["min_precision", "Be sure: a minimum precision"],
];
const HINTS = {
  min_recall: "0.9 finds 9 in 10 rows of the positive class.",
  min_precision: "0.9 is right 9 times in 10 that it predicts the positive class.",
};
const COSTS = ["costs", "Some mistakes cost more"];
const ABOVE_ZERO = String.raw`(?=.*[1-9])(\d+(\.\d+)?|\.\d+)`;

/**
 * `earlier` holds values to start from. `positiveField` stands beside the goal, which is about it.
 * `onChange` is given the name of the goal's option, or "".
 */
export function goalChooser(earlier, positiveField, onChange) {
  const goal = h("select", { name: "goal", onchange: show });
  const floors = FLOORS.map(([name]) => number({ name, value: 0.9, required: true }));
  const floorFields = floors.map((input) => option(input, HINTS[input.name]));
  const costFields = h("div.contents");
  const typed = new Map(Object.entries(JSON.parse(earlier?.costs || "{}")));
  let classes = [];

  function costField(label) {
    const input = number({
      value: typed.get(label) ?? 1,
      required: true,
      pattern: ABOVE_ZERO,
      title: "A number above 0, with a decimal point",
      oninput: () => typed.set(label, input.value),
    });
    return field(`Cost of missing “${shortened(label, 30)}”`, input);
  }

  function show() {
    floors.forEach((input, place) => {
      input.disabled = floorFields[place].hidden = input.name !== goal.value;
    });
    fill(costFields, goal.value === "costs" && classes.map(costField));
    onChange(goal.value);
  }

  /** Offer the goals that suit these classes; there are none if they are too many to list. */
  function setClasses(labels) {
    const wanted = goal.length ? goal.value : earlier?.goal;
    classes = labels.map(String);
    const offered = [
      AUTO,
      ...(classes.length === 2 ? FLOORS : []),
      ...(classes.length ? [COSTS] : []),
    ];
    fill(goal, choices(offered));
    element.hidden = !classes.length;
    goal.value = offered.some(([value]) => value === wanted) ? wanted : "";
    show();
  }

  function costs() {
    const pairs = classes.map((label) => [label, Number(typed.get(label) ?? 1)]);
    return goal.value === "costs" ? JSON.stringify(Object.fromEntries(pairs)) : "";
  }

  const element = h("div.fields", field("Goal", goal), positiveField, floorFields, costFields);
  return { element, setClasses, costs };
}
