// Labelled controls.

import { h, newId } from "../dom.js";
import { LABELS } from "./option-names.js";

/** `content` takes the place of a control that comes with other elements. */
export function field(label, control, hint, content = control) {
  control.id = newId();
  const note = hint && h("small", { id: newId() }, hint);
  if (note) control.setAttribute("aria-describedby", note.id);
  return h("div.field", h("label", { htmlFor: control.id }, label), content, note);
}

/** The field of a control that is named as an option of the API is. */
export const option = (control, hint) => field(LABELS[control.name], control, hint);

/** Each choice is `[value, text]`. */
export const choices = (pairs) =>
  pairs.map(([value, text]) => h("option", { value: String(value) }, String(text)));

export const select = (pairs, properties = {}) => h("select", properties, choices(pairs));

/** A choice among `items`, whose `selectedIndex` is the chosen one's place. */
export const pick = (items, properties) => select([...items.entries()], properties);

/** Not `type="number"`, which drops a typed comma and so turns 0,5 into 5. */
export const number = (properties) =>
  h("input", { pattern: "[^,]*", title: "A number with a decimal point", ...properties });

export const checkbox = (label, properties) =>
  h("label.check", h("input", { type: "checkbox", ...properties }), label);

export const AUTO = ["", "Work it out"];
export const yesOrNo = (name) => select([AUTO, [true, "Yes"], [false, "No"]], { name });

export const more = (summary, ...children) =>
  h("details", h("summary", summary), h("div.stack", children));

/** The values of the named, enabled controls in `container`, which are named as options are. */
export function valuesOf(container) {
  const controls = [...container.querySelectorAll("[name]:enabled")];
  return Object.fromEntries(
    controls.map(({ name, type, checked, value }) => [name, type === "checkbox" ? checked : value]),
  );
}

/** The reverse of `valuesOf`. A choice that is no longer on offer is passed over. */
export function restore(container, values = {}) {
  for (const control of container.querySelectorAll("[name]")) {
    const value = values[control.name];
    const isGone = control.options && ![...control.options].some((each) => each.value === value);
    if (value === undefined || isGone) continue;
    control[control.type === "checkbox" ? "checked" : "value"] = value;
  }
}

export function form(onSubmit, ...children) {
  const onsubmit = (event) => {
    event.preventDefault();
    onSubmit(event.submitter);
  };
  const element = h("form.stack", { onsubmit }, children);
  // The browser cannot point at a wrong value that is folded away.
  const unfold = ({ target }) => target.closest("details")?.setAttribute("open", "");
  element.addEventListener("invalid", unfold, true);
  return element;
}
