// The button that saves a version as SQL or ONNX.

import { path, request } from "../api.js";
import { fill, h, saveFile } from "../dom.js";
import { ask } from "./dialog.js";
import { reporting } from "./feedback.js";
import { field, select } from "./fields.js";

const FORMATS = [
  ["duckdb", "SQL for DuckDB"],
  ["postgres", "SQL for PostgreSQL"],
  ["sqlite", "SQL for SQLite"],
  ["bigquery", "SQL for BigQuery"],
  ["snowflake", "SQL for Snowflake"],
  ["spark", "SQL for Spark"],
  ["onnx", "ONNX"],
];
const LEAD =
  "One SELECT or one ONNX file, which predicts as this version does, without the service.";

/** An error goes into `messages`. */
export function exportButton({ model, version }, messages) {
  const table = h("input", { value: "input", required: true, autocapitalize: "off" });
  const tableField = field("Table", table, "The table or view that the SQL reads.");
  const format = select(FORMATS, {
    onchange: () => (table.disabled = tableField.hidden = format.value === "onnx"),
  });
  const body = [h("p", LEAD), field("Format", format), tableField];

  const onclick = reporting(messages, async () => {
    if (!(await ask(`Export version ${version}`, body, "Download"))) return;
    const options =
      format.value === "onnx"
        ? { format: "onnx" }
        : { format: "sql", dialect: format.value, table: table.value };
    const where = path("models", model, "versions", version, "export");
    const { response } = await request("GET", `${where}?${new URLSearchParams(options)}`);
    fill(messages);
    saveFile(response, `${model}-${version}.${options.format}`);
  });
  return h("button", { type: "button", onclick }, "Export");
}
