// How a version was made: its split, its goal, its columns and its recipe.

import { card, h } from "../dom.js";
import { amount, count, counted, percent } from "../format.js";
import { featuresOf } from "./features.js";

const MOST_NAMED = 20;
const SHAPES = {
  linear: "Linear",
  additive: "A curve for each column",
  crossed: "Curves, and crosses of columns",
};
const BALANCES = { weights: "rare classes weighed more", oversample: "rare classes' rows repeated" };
const UNUSED = {
  ignored: "as asked",
  id: "row id",
  group: "group",
  order: "time",
  weight: "weight",
};

function split({ rows, options: { group, order_by: order } }) {
  if (!rows.test) return "No rows were held out";
  const share = percent(rows.test / (rows.train + rows.test));
  const how = order ? `the latest by “${order}”` : "at random";
  const together = group ? `, keeping each “${group}” together` : "";
  return `${counted(rows.test, "row")} (${share}) held out, ${how}${together}`;
}

function goal({ options: { min_recall: recall, min_precision: precision, costs, threshold } }) {
  const cost = ([label, cost]) => `missing “${label}” costs ${amount(cost)}`;
  if (costs) return `The least cost: ${Object.entries(costs).map(cost).join(", ")}`;
  const floors = [
    recall !== null && `recall of at least ${percent(recall)}`,
    precision !== null && `precision of at least ${percent(precision)}`,
  ].filter(Boolean);
  if (floors.length) return `A ${floors.join(" and a ")}`;
  if (typeof threshold === "number") return `A threshold of ${amount(threshold)}`;
  return { f1: "The best F1", none: "The class with the largest score" }[threshold] ?? "Automatic";
}

function leftOut(version) {
  const features = new Set(featuresOf(version));
  const unused = version.columns.filter((each) => each.use !== "target" && !features.has(each));
  const named = unused
    .slice(0, MOST_NAMED)
    .map(({ name, use, kind }) => `${name} (${UNUSED[use] ?? kind})`);
  if (unused.length > named.length) named.push(`${count(unused.length - named.length)} more`);
  return named.join(", ") || "None";
}

function method({ options: { terms, loss, l2, balance, tune, epochs, seed } }) {
  return [
    SHAPES[terms],
    `${loss} loss`,
    l2 && `L2 penalty ${amount(l2)}`,
    epochs && counted(epochs, "epoch"),
    BALANCES[balance],
    tune && "tuned",
    `seed ${seed}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

export function recipe(version) {
  const lines = { Goal: goal, Split: split, "Columns left out": leftOut, Model: method };
  const pairs = Object.entries(lines).map(([name, say]) => [h("dt", name), h("dd", say(version))]);
  return card("How it was made", null, h("dl.pairs", pairs));
}
