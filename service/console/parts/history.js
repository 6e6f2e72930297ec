// What has been done to a model, newest first.

import { card, h } from "../dom.js";
import { moment } from "../format.js";
import { table } from "./table.js";

const FIRST_EVENTS = 10;
const ACTIONS = {
  train: "Trained",
  adjust: "Adjusted a version's decisions, as",
  import: "Imported",
  delete_version: "Deleted",
};

function describe({ action, version, alias, previous_version: previous }) {
  if (action === "delete_model") return "Deleted the model";
  if (action === "restore") return "Restored from a backup";
  if (action === "delete_alias") return `Removed the alias ${alias}`;
  const instead = previous ? `, in place of version ${previous}` : "";
  if (action === "set_alias") return `Made version ${version} ${alias}${instead}`;
  return `${ACTIONS[action]} version ${version}${alias ? `, and made it ${alias}${instead}` : ""}`;
}

export function history(events) {
  const columns = [
    ["Change", (event) => [describe(event), event.note && h("small.note", event.note)], "sentence"],
    ["When", ({ time }) => moment(time), "muted when"],
  ];
  const list = events.length > 0 && table("History", columns, events, FIRST_EVENTS);
  return card("History", list ? "Of all the model's versions." : "Nothing is recorded yet.", list);
}
