// A view that reads its data again after it has changed something.

import { fill, h } from "../dom.js";
import { done } from "./feedback.js";

/** `make(change)` resolves to the content. `change` is `{ messages, onDone }`, for its buttons. */
export async function selfRefreshing(make) {
  const page = h("div.sections");
  const messages = h("div", { tabIndex: -1 });

  async function onDone(message) {
    fill(page, await make({ messages, onDone }));
    fill(messages, done(message));
    messages.focus(); // The button that had the focus is gone.
  }

  fill(page, await make({ messages, onDone }));
  return page;
}
