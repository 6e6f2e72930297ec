// Two versions on one file.

import { get, getAll, path, post } from "../api.js";
import { card, fill, h, heading, href } from "../dom.js";
import { count, counted, METRICS, percent, range, score, gain } from "../format.js";
import { confusion, FEW_CLASSES } from "../parts/confusion.js";
import { empty, load, warnings } from "../parts/feedback.js";
import { field, select } from "../parts/fields.js";
import { labelledFilePicker } from "../parts/labelled-file.js";
import { promoteButton } from "../parts/promote.js";
import { selfRefreshing } from "../parts/self-refreshing.js";
import { table } from "../parts/table.js";

const MOST_CHANGES = 20;

export async function compareView(model, first, second) {
  const { items, aliases } = await getAll(path("models", model));
  const title = heading(
    [h("a", { href: href("models", model) }, model), h("span.muted", " compared")],
    "Two versions on the same rows. Rows that neither has seen give the fairest figures.",
  );
  if (items.length < 2) return [title, empty("There is only one version. Train another first.")];

  const answer = h("div.sections");
  const picker = labelledFilePicker(run);
  const choices = items.map(({ version, loss }) => [version, `Version ${version} (${loss})`]);
  const [newest, before] = items.map(({ version }) => version);
  const standard = aliases.live && aliases.live !== newest ? aliases.live : before;
  const version = select(choices, { value: newest, onchange: run });
  const baseline = select(choices, { value: standard, onchange: run });
  const isListed = (wanted) => items.some((item) => item.version === Number(wanted));
  const isKnown = [first, second].every(isListed);
  if (isKnown) [version.value, baseline.value] = [first, second];
  else if (first) fill(answer, empty(`Version ${first} or ${second} does not exist.`));

  function run() {
    history.replaceState(null, "", href("models", model, "compare", version.value, baseline.value));
    if (picker.file) load(answer, compare, "Measuring both…");
  }

  async function compare() {
    if (version.value === baseline.value) return empty("Choose two different versions.");
    const body = picker.body({ model, version: version.value, baseline: baseline.value });
    return comparison(await post("compare", body).catch(picker.explain));
  }

  const versions = h("div.fields", field("Version", version), field("Against", baseline));
  return [title, versions, picker.element, answer];
}

function verdict(metric, [low, high]) {
  if (low === 0 && high === 0) return h("span.muted", "Same");
  if (low <= 0 && high >= 0) return h("span.muted", "Unclear");
  const isBetter = low > 0 !== (metric === "log_loss");
  return isBetter ? h("span.badge.accent", "Better") : h("span.badge.against", "Worse");
}

function decisions({ version, baseline, rows, agreement, changes, metrics }) {
  const columns = [
    [`Version ${baseline}`, (change) => String(change.baseline)],
    [`Version ${version}`, (change) => String(change.prediction)],
    ["Rows", (change) => count(change.rows), "figure"],
  ];
  const unlabelled = metrics ? "" : " The rows have no labels to tell which is right.";
  const lead = `The two agree on ${percent(agreement)} of ${counted(rows, "row")}.${unlabelled}`;
  const commonest = changes.slice(0, MOST_CHANGES);
  const list = commonest.length > 0 && table("Changes", columns, commonest);
  return card("Changed decisions", lead, list);
}

async function comparison(found) {
  if (!found.metrics) return [warnings(found.warnings), decisions(found)];
  const { model, version, baseline, metrics, baseline_metrics: theirs, difference } = found;
  const columns = [
    ["Metric", (name) => METRICS[name]],
    [`Version ${version}`, (name) => score(metrics[name]), "figure optional"],
    [`Version ${baseline}`, (name) => score(theirs[name]), "figure optional"],
    ["Difference", (name) => gain(difference[name].value), "figure"],
    ["95% interval", (name) => range(difference[name].interval, gain), "figure muted optional"],
    ["Verdict", (name) => verdict(name, difference[name].interval), "figure"],
  ];
  const names = Object.keys(METRICS).filter((name) => name in difference);
  const lead =
    `On ${counted(metrics.rows, "row")}, paired. Where the interval holds zero, ` +
    "these rows do not tell the two apart.";
  const promotion = await selfRefreshing(async (change) => {
    const { live } = (await get(`${path("models", model)}?limit=1`)).aliases;
    const buttons = [version, baseline].map((each) => {
      const button = promoteButton({ model, version: each, live, ...change });
      if (button) button.textContent = button.ariaLabel;
      return button;
    });
    return [h("div.actions", buttons), change.messages];
  });
  const heading = `Version ${version} against version ${baseline}`;
  return [
    warnings(found.warnings),
    card(heading, lead, table("Differences", columns, names), promotion),
    decisions(found),
    h(
      metrics.per_class.length <= FEW_CLASSES ? "div.halves" : "div.sections",
      confusion(metrics.confusion_matrix, `Version ${version}`),
      confusion(theirs.confusion_matrix, `Version ${baseline}`),
    ),
  ];
}
