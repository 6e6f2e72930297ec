// Every model, with its live version.

import { getAll } from "../api.js";
import { h, heading, href } from "../dom.js";
import { count, counted, moment } from "../format.js";
import { empty } from "../parts/feedback.js";
import { table } from "../parts/table.js";
import { headlineScore, rarestScore, trainingNote } from "./model.js";

const COLUMNS = [
  ["Model", ({ name }) => h("a", { href: href("models", name) }, name)],
  ["Live", liveLink, "unbroken"],
  ["Predicts", ({ live }) => live?.target ?? "–", "optional"],
  ["Accuracy", ({ live }) => headlineScore(live, "accuracy"), "figure"],
  ["F1", ({ live }) => headlineScore(live, "f1"), "figure optional"],
  ["Rarest class's F1", ({ live }) => rarestScore(live), "figure optional"],
  ["Versions", ({ versions }) => count(versions), "figure optional"],
  ["Trained", ({ live }) => (live ? moment(live.created_at) : "–"), "figure muted optional"],
];

function liveLink({ name, live }) {
  if (!live) return h("span.muted", "None");
  return h(
    "a",
    { href: href("models", name, "versions", live.version) },
    `Version ${live.version}`,
  );
}

export async function modelsView() {
  const { items } = await getAll("models");
  const train = h("a.button.primary", { href: href() }, "Train a model");
  if (!items.length) return [heading("Models"), empty(h("p", "There are no models yet."), train)];
  const lead = `${counted(items.length, "model")}. The figures are the live version's.`;
  const note = trainingNote(items.map(({ live }) => live));
  return [heading("Models", lead, train), h("section.card", table("Models", COLUMNS, items), note)];
}
