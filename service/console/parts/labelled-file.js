// A picker of a file with labels, for measuring a version.

import { h } from "../dom.js";
import { option } from "./fields.js";
import { filePicker } from "./file-picker.js";

export function labelledFilePicker(onChange) {
  const target = h("input", { name: "target", placeholder: "The model's own target" });
  const idColumn = h("input", { name: "id_column", placeholder: "None" });
  return filePicker({
    prompt: "Drop a labelled file here, or choose one",
    fields: [option(target, "The column of labels."), option(idColumn)],
    onChange,
  });
}
