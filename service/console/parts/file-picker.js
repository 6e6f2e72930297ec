// Choosing a file of rows, and the options that say how it is read.

import { upload } from "../api.js";
import { fill, h } from "../dom.js";
import { bytes } from "../format.js";
import { field, more, select, valuesOf } from "./fields.js";

const AUTO = ["", "Work it out"];

function readingFields() {
  const text = (name) => h("input", { name, placeholder: AUTO[1], autocapitalize: "off" });
  const yesOrNo = [AUTO, [true, "Yes"], [false, "No"]];
  const delimiter = [AUTO, [",", "Comma"], [";", "Semicolon"], ["tab", "Tab"], ["|", "Bar"]];
  const decimal = [AUTO, [".", "Point"], [",", "Comma"]];
  return [
    field("First row holds names", select(yesOrNo, { name: "header" }), h("code", "header")),
    field(
      "Separator",
      select([...delimiter, ["space", "Space"]], { name: "delimiter" }),
      h("code", "delimiter"),
    ),
    field("Decimal mark", select(decimal, { name: "decimal" }), h("code", "decimal")),
    field("Day before month", select(yesOrNo, { name: "day_first" }), h("code", "day_first")),
    field("Text encoding", text("charset"), [h("code", "charset"), ", such as cp1252"]),
    field("Sheet", text("sheet"), [h("code", "sheet"), ", in a workbook"]),
    field("Marks of no value", text("missing_values"), [
      h("code", "missing_values"),
      ", between commas; a lone comma for none",
    ]),
  ];
}

/**
 * `onChange` is called when there is a new file, or a new way to read it.
 * `file` is the one to start with, and `fields` are further options about reading.
 */
export function filePicker({ prompt, onChange, file = null, fields = [] }) {
  const caption = h("span.caption");
  const input = h("input.unseen", { type: "file", onchange: () => choose(input.files[0]) });
  const zone = h("label.drop", input, caption);
  const reading = more("How the file is read", h("div.fields", readingFields(), fields));
  const picker = {
    element: h("div.stack", zone, reading),
    file,
    choose,
    /** The file, how to read it and further `options`, as the body of a call. */
    body: (options) => upload(picker.file, { ...readOptions(), ...options }),
    /** The same, but fixed as it is now. */
    snapshot() {
      const [file, read] = [picker.file, readOptions()];
      return (options) => upload(file, { ...read, ...options });
    },
    /** Unfold the options if `error` names one of them, and throw it on. */
    explain(error) {
      const names = Object.keys(valuesOf(reading));
      reading.open ||= names.some((name) => error.message.includes(`\`${name}`));
      throw error;
    },
  };

  function readOptions() {
    const { missing_values: marks, ...others } = valuesOf(reading);
    return { ...others, missing_values: marks && marks.split(",").map((mark) => mark.trim()) };
  }

  function choose(chosen) {
    if (!chosen) return;
    picker.file = chosen;
    input.value = ""; // So that the same file can be chosen again once it is corrected.
    describe();
    onChange();
  }

  function describe() {
    const { file } = picker;
    zone.classList.toggle("chosen", file !== null);
    reading.hidden = file === null;
    const hint = file
      ? `${bytes(file.size)} · drop or choose another`
      : "CSV, TSV, Excel, ods, ARFF, Parquet, Arrow, npy or JSON";
    fill(caption, h("strong", file ? file.name : prompt), h("span.muted", hint));
  }

  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    choose(event.dataTransfer.files[0]);
  };
  reading.onchange = () => onChange();
  describe();
  return picker;
}
