// The controls of one row's cells. Each is `{ input, element, read, write }`.

import { h, newId } from "../dom.js";
import { choices, select } from "./fields.js";
import { placeOf } from "./sample.js";

const MISSING = "(missing)";
const MOST_LISTED = 30;
const PLAIN_NUMBER = /^[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i;

function typed(input, parse = (text) => text) {
  return {
    input,
    element: input,
    read: () => (input.value.trim() ? parse(input.value) : null),
    write: (cell) => (input.value = cell ?? ""),
  };
}

/** Any other spelling, such as `22,5` or `70 kg`, is left for the service to read or refuse. */
const asNumber = (text) => (PLAIN_NUMBER.test(text.trim()) && isFinite(text) ? Number(text) : text);

function yesOrNo() {
  const input = select([true, false, ""].map((value) => [value, String(value) || MISSING]));
  return typed(input, (text) => text === "true");
}

function suggesting({ categories }) {
  const list = h("datalist", { id: newId() }, choices(categories.map((each) => [each, each])));
  const control = typed(h("input", { list: list.id, placeholder: MISSING }));
  return { ...control, element: [control.input, list] };
}

/** A list of the known categories, whose last choice opens a field for any other. */
function listing({ name, categories }) {
  const known = [...categories, null];
  const other = typed(h("input", { "aria-label": `Another value of ${name}` }));
  const input = select([...categories, MISSING, "Another value…"].map((each) => [each, each]));
  const isOther = () => input.selectedIndex === known.length;
  input.onchange = () => (other.input.hidden = !isOther());
  return {
    input,
    element: [input, other.input],
    read: () => (isOther() ? other.read() : known[input.selectedIndex]),
    write(cell) {
      const place = cell === null ? categories.length : placeOf(cell, categories);
      input.selectedIndex = place < 0 ? known.length : place;
      other.write(place < 0 ? cell : null);
      input.onchange();
    },
  };
}

export function controlFor(column) {
  const { kind, categories } = column;
  if (categories) return (categories.length > MOST_LISTED ? suggesting : listing)(column);
  if (kind === "boolean") return yesOrNo();
  if (kind === "text") return typed(h("textarea", { rows: 3, placeholder: MISSING }));
  if (kind === "date") return typed(h("input", { placeholder: "Year-month-day" }));
  return typed(h("input", { placeholder: MISSING }), asNumber);
}
