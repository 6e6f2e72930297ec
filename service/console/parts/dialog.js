// A modal question.

import { h } from "../dom.js";

/** Resolves to true if `action` is pressed, and to false on Cancel, Escape or a change of view. */
export function ask(title, body, action) {
  return new Promise((resolve) => {
    const agree = (event) => {
      event.preventDefault();
      dialog.close("yes");
    };
    const dismiss = () => dialog.close();
    const onclose = () => {
      removeEventListener("hashchange", dismiss);
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
    const buttons = h(
      "div.actions.end",
      h("button", { type: "button", onclick: dismiss }, "Cancel"),
      h("button.primary", action),
    );
    const form = h("form.stack", { onsubmit: agree }, h("h2", title), body, buttons);
    const dialog = h("dialog", { "aria-label": title, onclose }, form);
    addEventListener("hashchange", dismiss);
    document.body.append(dialog);
    dialog.showModal();
  });
}
