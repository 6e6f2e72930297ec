// Two versions on one file.

import { get, getAll, path, post } from "../api.js";
import { card, fill, h, heading, href } from "../dom.js";
import { counted, percent, score } from "../format.js";
import { confusion, FEW_CLASSES } from "../parts/confusion.js";
import { changesTable, differencesTable } from "../parts/differences.js";
import { empty, load, warnings } from "../parts/feedback.js";
import { field, select } from "../parts/fields.js";
import { labelledFilePicker } from "../parts/labelled-file.js";
import { promoteButton } from "../parts/promote.js";
import { selfRefreshing } from "../parts/self-refreshing.js";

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

function decisions({ version, baseline, rows, agreement, changes, metrics }) {
  const unlabelled = metrics ? "" : " The rows have no labels to tell which is right.";
  const lead = `The two agree on ${percent(agreement)} of ${counted(rows, "row")}.${unlabelled}`;
  return card("Changed decisions", lead, changesTable(changes, baseline, version));
}

async function comparison(found) {
  if (!found.metrics) return [warnings(found.warnings), decisions(found)];
  const { model, version, baseline, metrics, baseline_metrics: theirs, difference } = found;
  const figures = [
    [`Version ${version}`, (name) => score(metrics[name]), "figure optional"],
    [`Version ${baseline}`, (name) => score(theirs[name]), "figure optional"],
  ];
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
    card(heading, lead, differencesTable(difference, figures), promotion),
    decisions(found),
    h(
      metrics.per_class.length <= FEW_CLASSES ? "div.halves" : "div.sections",
      confusion(metrics.confusion_matrix, `Version ${version}`),
      confusion(theirs.confusion_matrix, `Version ${baseline}`),
    ),
  ];
}
