// Why one row got its prediction, and what would change it.

import { card, h } from "../dom.js";
import { amount, effect, shortened } from "../format.js";
import { bars, largest } from "./bars.js";
import { warnings } from "./feedback.js";
import { table } from "./table.js";

/** The options of `/explain` that `explanation` needs. */
export const WITH_REASONS = { top: 3, flips: true };

const MOST_COLUMNS = 10;
const FIRST_FLIPS = 5;
/** Shares below this hardly move a probability, and should not look as if they did. */
const NOTABLE = { least: 0.5 };

const item = (name, value) => ({ name, value, text: effect(value) });
const cell = (value) => (value === null ? "missing" : shortened(value, 40));

/** `onFlip(column, value)` tries a changed row. */
export function explanation(answer, { positive_label: positive, columns }, onFlip) {
  const features = columns.filter(({ use }) => use === "feature");
  const canFlip = features.some(({ kind }) => kind !== "text" && kind !== "date");
  const byWord = words(answer, positive);
  // The share of a lone text says nothing that its words do not.
  const isLoneText = features.length === 1 && byWord !== null;
  return [!isLoneText && why(answer, positive), byWord, canFlip && flips(answer, onFlip)];
}

function why({ predictions: [predicted], base: [base], contributions, reasons }, positive) {
  const sum = (items) => items.reduce((total, { value }) => total + value, 0);
  const shares = Object.entries(contributions[0]).map(([name, value]) => item(name, value));
  const shown = largest(shares, MOST_COLUMNS);
  const others = shares.length - shown.length;
  if (others) shown.push(item(`${others} more`, sum(shares) - sum(shown)));
  const said = reasons[0].map(({ column, value }) =>
    h("li", column, " is ", h("strong", cell(value))),
  );
  const lead = said.length
    ? `What speaks most for “${predicted}”:`
    : `No column speaks for “${predicted}” more than in an average row.`;
  const scale =
    `An average row scores ${amount(base)} for “${positive ?? predicted}”. ` +
    `These shares bring this one to ${amount(base + sum(shares))}.`;
  return card(
    "Why",
    lead,
    said.length > 0 && h("ol.reasons", { "aria-label": "Reasons" }, said),
    bars("Shares of the score", shown, NOTABLE),
    h("small", scale),
  );
}

function words({ predictions: [predicted], words }, positive) {
  if (!words?.[0].length) return null;
  const hasSeveral = new Set(words[0].map(({ column }) => column)).size > 1;
  const items = words[0].map(({ column, word, weight }) =>
    item(hasSeveral ? `${word} (${column})` : word, weight),
  );
  const title = "Words that weighed most";
  return card(title, `Above zero favours “${positive ?? predicted}”.`, bars(title, items, NOTABLE));
}

function flips({ flips: [found], warnings: notices }, onFlip) {
  const title = "What would change it";
  const limits = warnings(notices.filter(({ code }) => code === "no_ranges"));
  if (!found.length) return card(title, "No change of one column was found that does.", limits);
  const tryIt = ({ column, to }) => {
    const onclick = () => onFlip(column, to);
    return h("button.quiet", { type: "button", "aria-label": `Change ${column}`, onclick }, "Try");
  };
  const columns = [
    ["Column", ({ column }) => column],
    ["Change", ({ from, to }) => [h("span.muted", cell(from), " → "), cell(to)]],
    ["Gives", ({ prediction }) => String(prediction)],
    [h("span.unseen", "Actions"), tryIt, "figure"],
  ];
  const lead = "Each alone, the nearest first. This describes the model, not cause and effect.";
  return card(title, lead, table(title, columns, found, FIRST_FLIPS), limits);
}
