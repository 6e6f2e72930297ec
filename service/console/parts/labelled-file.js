// A picker of a file with labels, for measuring a version.

import { h } from "../dom.js";
import { field } from "./fields.js";
import { filePicker } from "./file-picker.js";

export function labelledFilePicker(onChange) {
  const target = h("input", { name: "target", placeholder: "The model's own target" });
  return filePicker({
    prompt: "Drop a labelled file here, or choose one",
    fields: [field("Column of labels", target, h("code", "target"))],
    onChange,
  });
}
