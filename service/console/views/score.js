// A file in, and its predictions out.

import { post, request } from "../api.js";
import { card, fill, h, saveFile } from "../dom.js";
import { count, counted, cutOff, stemOf } from "../format.js";
import { bars } from "../parts/bars.js";
import { featuresOf } from "../parts/features.js";
import { empty, load, warnings } from "../parts/feedback.js";
import { checkbox, choices, number, option, restore, select, valuesOf } from "../parts/fields.js";
import { filePicker } from "../parts/file-picker.js";
import { placeOf } from "../parts/sample.js";
import { tally } from "../parts/tally.js";

const NO_ID = ["", "None"];
/** A browser cannot hold a much longer text. */
const MOST_TALLIED_BYTES = 2 ** 28;

export function scoreTab(details) {
  const { model, version, classes, threshold } = details;
  const answer = h("div.sections", empty("The predictions will appear here."));
  const picker = filePicker({
    prompt: "Drop a file of rows to score, or choose one",
    onChange: run,
  });
  const idColumn = select([NO_ID], { name: "id_column" });
  const cut = threshold !== null && number({ name: "threshold", placeholder: cutOff(threshold) });
  const options = h(
    "div.stack",
    { onchange: run },
    h(
      "div.fields",
      option(idColumn, "Its values come back beside the predictions."),
      cut && option(cut, "In place of the model's own."),
    ),
    checkbox("Add each class's probability", { name: "probabilities", checked: true }),
  );
  // Outside the answer, since the click that leaves a field is also what replaces the answer.
  const download = h("button.primary", { hidden: true, onclick: save }, "Download predictions");
  let offered = { file: null, reading: null };
  let latest = null;
  let countedFile = null;

  function run() {
    if (!picker.file) return;
    download.hidden = false;
    load(answer, async () => summary(await (latest = score()), classes), "Scoring…");
  }

  async function offerIds() {
    const [file, reading] = [picker.file, JSON.stringify(picker.readOptions())];
    if (file === offered.file && reading === offered.reading) return;
    const found = await post("inspect", picker.body({ sample: 0 })).catch(picker.explain);
    if (file !== picker.file) return;
    const earlier = file === offered.file && idColumn.value ? valuesOf(options) : {};
    const { names, likeliest } = idColumns(found, details);
    fill(idColumn, choices([NO_ID, ...names.map((name) => [name, name])]));
    idColumn.value = likeliest ?? "";
    restore(options, earlier);
    offered = { file, reading };
  }

  async function score() {
    await offerIds();
    const [name, values] = [`${stemOf(picker.file.name)}-predictions.csv`, valuesOf(options)];
    // Scoring the same file again with other options is not new traffic.
    const file = picker.file;
    const body = picker.body({ model, version, ...values, count_traffic: file !== countedFile });
    const call = await request("POST", "predict", body, { accept: "text/csv" }).catch(
      picker.explain,
    );
    countedFile = file;
    const notices = JSON.parse(call.getResponseHeader("Perceptron-Warnings") ?? "[]");
    return { csv: call.response, name, notices, hasProbabilities: values.probabilities };
  }

  async function save() {
    const scored = await latest.catch(() => null); // The answer shows the error.
    if (scored) saveFile(await forSpreadsheets(scored.csv), scored.name);
  }

  const controls = card("Options", null, options, h("div.actions", download));
  return [picker.element, h("div.halves.top-aligned", controls, answer)];
}

/** The file's columns that are neither features nor the target, and the one of them that is likeliest to be an id. */
function idColumns(found, version) {
  const { columns } = version;
  const taken = [...featuresOf(version), ...columns.filter(({ use }) => use === "target")];
  const takenNames = taken.map(({ name }) => name);
  const spare = found.columns.filter(({ name }) => placeOf(name, takenNames) < 0);
  const names = spare.map(({ name }) => name);
  const ids = [
    ...columns.filter(({ use }) => use === "id"),
    ...[...columns, ...spare].filter(({ kind }) => kind === "identifier"),
  ];
  const likeliest = ids.map(({ name }) => names[placeOf(name, names)]).find(Boolean);
  // Without a header, a column's name says nothing of whether it is a feature.
  return { names, likeliest: found.named ? likeliest : null };
}

async function summary({ csv, name, notices, hasProbabilities }, classes) {
  if (csv.size > MOST_TALLIED_BYTES) return [warnings(notices), card("Predictions", name)];
  const counts = tally(await csv.text(), hasProbabilities ? -1 - classes.length : -1, classes);
  const items = counts.map(([name, value]) => ({ name, value, text: count(value) }));
  const rows = items.reduce((sum, { value }) => sum + value, 0);
  const lead = `${counted(rows, "row")} scored, in the file's order.`;
  return [warnings(notices), card("Predictions", lead, bars("Rows by prediction", items))];
}

/** Excel reads text beyond ASCII as UTF-8 only after a byte order mark. */
async function forSpreadsheets(csv) {
  const isAscii = new Uint8Array(await csv.arrayBuffer()).every((byte) => byte < 128);
  return isAscii ? csv : new Blob(["\ufeff", csv], { type: csv.type });
}
