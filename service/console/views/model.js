// A model's versions, any of which can be made live.

import { getAll, path } from "../api.js";
import { badge, h, heading, href } from "../dom.js";
import { count, counted, moment, score } from "../format.js";
import { deleteModelButton, deleteVersionButton } from "../parts/deleting.js";
import { promoteButton } from "../parts/promote.js";
import { selfRefreshing } from "../parts/self-refreshing.js";
import { table } from "../parts/table.js";

const isFlattered = (version) => version?.metrics?.split === "train";

const marked = (version, value) => score(value) + (isFlattered(version) ? "*" : "");

export const headlineScore = (version, metric) => marked(version, version?.metrics?.[metric]);

export const rarestScore = (version) => marked(version, version?.metrics?.rarest_class?.f1);

export const trainingNote = (versions) =>
  versions.some(isFlattered) &&
  h("small", "* On the rows that it learned from: none were held out.");

export const modelView = (name) => selfRefreshing((change) => versionList(name, change));

async function versionList(model, change) {
  const { items, aliases } = await getAll(path("models", model));
  const { live } = aliases;
  const title = ({ version, aliases: own }) => [
    h("a.unbroken", { href: href("models", model, "versions", version) }, `Version ${version}`),
    " ",
    own.map(badge),
  ];
  const actions = (item) =>
    h(
      "div.actions.end",
      promoteButton({ model, version: item.version, live, ...change }),
      deleteVersionButton(item, change, items.length === 1),
    );
  const columns = [
    ["Version", title],
    ["Accuracy", (version) => headlineScore(version, "accuracy"), "figure"],
    ["F1", (version) => headlineScore(version, "f1"), "figure optional"],
    ["Rarest class's F1", rarestScore, "figure optional"],
    ["ROC AUC", (version) => headlineScore(version, "roc_auc"), "figure optional"],
    ["Rows", ({ rows }) => count(rows), "figure optional"],
    ["Loss", ({ loss }) => loss, "optional"],
    ["Trained", ({ created_at: time }) => moment(time), "muted optional"],
    [h("span.unseen", "Actions"), actions, "figure"],
  ];
  const state = live ? `Version ${live} is live.` : "None is live.";
  const compare =
    items.length > 1 && h("a.button", { href: href("models", model, "compare") }, "Compare two");
  const monitor =
    live &&
    h("a.button", { href: href("models", model, "versions", "live", "monitor") }, "Monitor");
  const remove = deleteModelButton(model, items.length, change);
  return [
    heading(model, `${counted(items.length, "version")}. ${state}`, monitor, compare, remove),
    change.messages,
    h("section.card", table("Versions", columns, items), trainingNote(items)),
  ];
}
