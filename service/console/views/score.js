// A file in, and its predictions out.

import { post, request, upload } from "../api.js";
import { card, h, saveFile } from "../dom.js";
import { count, counted, cutOff } from "../format.js";
import { bars } from "../parts/bars.js";
import { empty, load, warnings } from "../parts/feedback.js";
import { checkbox, field, number, valuesOf } from "../parts/fields.js";
import { filePicker } from "../parts/file-picker.js";
import { placeOf } from "../parts/sample.js";

export function scoreTab({ model, version, classes, threshold, options: trained }) {
  const answer = h("div.sections", empty("The predictions will appear here."));
  const run = () => picker.file && load(answer, score, "Scoring…");
  const picker = filePicker({
    prompt: "Drop a file of rows to score, or choose one",
    onChange: run,
  });
  const idColumn = h("input", { name: "id_column", placeholder: trained.id_column ?? "None" });
  const cut = threshold !== null && number({ name: "threshold", placeholder: cutOff(threshold) });
  const options = h(
    "div.stack",
    { onchange: run },
    h(
      "div.fields",
      field("Id column", idColumn, "Its values come back beside the predictions."),
      cut && field("Threshold", cut, "In place of the model's own."),
    ),
    checkbox("Add each class's probability", { name: "probabilities", checked: true }),
  );

  async function score() {
    const name = `${picker.file.name.replace(/(\.\w+)?(\.gz)?$/, "")}-predictions.csv`;
    const values = valuesOf(options);
    const body = picker.body({ model, version, ...values });
    const call = await request("POST", "predict", body, { accept: "text/csv" }).catch(
      picker.explain,
    );
    return [
      warnings(JSON.parse(call.getResponseHeader("Perceptron-Warnings") ?? "[]")),
      await summary(call.response, name, classes, values.probabilities),
    ];
  }

  return [picker.element, h("div.halves.top-aligned", card("Options", null, options), answer)];
}

async function summary(csv, name, classes, hasProbabilities) {
  const onclick = async () => saveFile(await forSpreadsheets(csv), name);
  const download = h(
    "div.actions",
    h("button.primary", { type: "button", onclick }, "Download predictions"),
  );
  const read = { header: true, delimiter: ",", charset: "utf-8", case_sensitive: true };
  const body = upload(csv, { ...read, missing_values: [""], sample: 0 });
  // The answer may be past the limit on what is sent. It can still be saved.
  const found = await post("inspect", body).catch(() => null);
  if (!found) return card("Predictions", name, download);
  const { commonest } = found.columns.at(hasProbabilities ? -1 - classes.length : -1);
  const tally = commonest.map(({ value, rows }) => ({
    name: classes[placeOf(value, classes)] ?? value,
    value: rows,
    text: count(rows),
  }));
  const lead = `${counted(found.rows, "row")} scored, in the file's order.`;
  return card("Predictions", lead, download, bars("Rows by prediction", tally));
}

/** Excel reads text beyond ASCII as UTF-8 only after a byte order mark. */
async function forSpreadsheets(csv) {
  const isAscii = new Uint8Array(await csv.arrayBuffer()).every((byte) => byte < 128);
  return isAscii ? csv : new Blob(["\ufeff", csv], { type: csv.type });
}
