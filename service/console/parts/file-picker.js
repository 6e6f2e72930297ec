// Choosing a file of rows, and the options that say how it is read.

import { upload } from "../api.js";
import { fill, h } from "../dom.js";
import { bytes } from "../format.js";
import { AUTO, more, option, restore, select, valuesOf, yesOrNo } from "./fields.js";
import { LABELS } from "./option-names.js";

const READING = "How the file is read";
const DELIMITERS = [
  [",", "Comma"],
  [";", "Semicolon"],
  ["tab", "Tab"],
  ["|", "Bar"],
  ["space", "Space"],
];

function readingFields() {
  const text = (name) => h("input", { name, placeholder: AUTO[1], autocapitalize: "off" });
  return [
    option(yesOrNo("header")),
    option(select([AUTO, ...DELIMITERS], { name: "delimiter" })),
    option(select([AUTO, [".", "Point"], [",", "Comma"]], { name: "decimal" })),
    option(yesOrNo("day_first")),
    option(text("charset"), "Such as cp1252."),
    option(text("sheet"), "In a workbook."),
    option(text("missing_values"), "Between commas; a lone comma for none."),
  ];
}

/**
 * `onChange` is called when there is a new file, or a new way to read it.
 * `fields` are further options about reading. All of them start afresh with each file.
 */
export function filePicker({ prompt, onChange, fields = [] }) {
  const caption = h("span.caption");
  const input = h("input.unseen", { type: "file", onchange: () => choose(input.files[0]) });
  const zone = h("label.drop", input, caption);
  const reading = more(READING, h("div.fields", readingFields(), fields));
  const defaults = valuesOf(reading);
  const picker = {
    element: h("div.stack", zone, reading),
    file: null,
    choose,
    readOptions,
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
    restore(reading, defaults);
    describe();
    onChange();
  }

  function describe() {
    const { file } = picker;
    zone.classList.toggle("chosen", file !== null);
    reading.hidden = file === null;
    const set = Object.entries(valuesOf(reading)).filter(([, value]) => value);
    const names = set.map(([name]) => LABELS[name]).join(", ");
    reading.firstChild.textContent = names ? `${READING} · set: ${names}` : READING;
    const hint = file
      ? `${bytes(file.size)} · drop or choose another`
      : "CSV, TSV, Excel, ods, ARFF, Parquet, Arrow, npy, JSON or JSON Lines, also in zip or gzip";
    fill(caption, h("strong", file ? file.name : prompt), h("span.muted", hint));
  }

  zone.ondragover = () => zone.classList.add("over");
  zone.ondragleave = () => zone.classList.remove("over");
  zone.ondrop = (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    choose(event.dataTransfer.files[0]);
  };
  reading.onchange = () => {
    describe();
    onChange();
  };
  describe();
  return picker;
}
