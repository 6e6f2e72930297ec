// One version of a model: its heading, and the tabs beneath.

import { get, path, request } from "../api.js";
import { badge, h, heading, href, saveFile } from "../dom.js";
import { counted, moment } from "../format.js";
import { exportButton } from "../parts/export.js";
import { featuresOf } from "../parts/features.js";
import { reporting } from "../parts/feedback.js";
import { promoteButton } from "../parts/promote.js";
import { selfRefreshing } from "../parts/self-refreshing.js";
import { evaluateTab } from "./evaluate.js";
import { monitorTab } from "./monitor.js";
import { resultTab } from "./result.js";
import { scoreTab } from "./score.js";
import { tryTab } from "./try.js";

const TABS = new Map([
  ["", ["Result", resultTab]],
  ["try", ["Try a row", tryTab]],
  ["score", ["Score a file", scoreTab]],
  ["evaluate", ["Evaluate", evaluateTab]],
  ["monitor", ["Monitor", monitorTab]],
]);

export async function versionView(name, reference, tab = "") {
  const version = await get(path("models", name, "versions", reference));
  const links = [...TABS].map(([key, [title]]) => {
    const address = href("models", name, "versions", reference, ...(key ? [key] : []));
    return h("a", { href: address, "aria-current": key === tab ? "page" : undefined }, title);
  });
  return [
    await selfRefreshing((change) => versionHeading(version, change)),
    h("nav.tabs", { "aria-label": "This version" }, links),
    TABS.get(tab)[1](version),
  ];
}

async function versionHeading(details, change) {
  const { model, version, target, classes, options, stored } = details;
  const { aliases } = await get(`${path("models", model)}?limit=1`);

  const download = reporting(change.messages, async () => {
    const answer = await request("GET", path("models", model, "versions", version, "artifact"));
    saveFile(answer.response, `${model}-${version}.joblib`);
  });

  const title = [
    h("a", { href: href("models", model) }, model),
    h("span.muted", ` version ${version} `),
    Object.keys(aliases)
      .filter((alias) => aliases[alias] === version)
      .map(badge),
  ];
  const lead = [
    `Predicts ${target === null ? "a label" : `“${target}”`}`,
    counted(classes.length, "class", "classes"),
    counted(featuresOf(details).length, "feature"),
    `${options.loss} loss`,
    moment(stored.created_at),
  ].join(" · ");
  const actions = [
    promoteButton({ model, version, live: aliases.live, ...change }),
    h("button", { type: "button", onclick: download }, "Download model"),
    exportButton(details, change.messages),
    h("a.button", { href: href("models", model) }, "All versions"),
  ];
  return [heading(title, lead, actions), change.messages];
}
