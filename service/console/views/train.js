// From a file to a new version, or to a cross-validation.

import { getAll, post, request } from "../api.js";
import { card, fill, h, heading, href } from "../dom.js";
import { counted } from "../format.js";
import { columnChooser } from "../parts/columns.js";
import { done, failure, load, warnings } from "../parts/feedback.js";
import { field, form, select } from "../parts/fields.js";
import { filePicker } from "../parts/file-picker.js";
import { runJob } from "../parts/job.js";
import { rememberTrainingFile } from "../parts/sample.js";
import { trainOptions } from "../parts/train-options.js";

const CASES = [
  ["", "Work it out"],
  [true, "Different values"],
  [false, "The same value"],
];

// Built once, so that the file, the choices and a running job outlast a visit to another view.
let page = null;
let latest = null;
let models = [];

export async function trainView() {
  // This is also what asks for a key, before any file is sent.
  models = (await getAll("models")).items;
  latest?.chosen.refresh();
  page ??= buildPage();
  return page;
}

function buildPage() {
  const setup = h("div.sections");
  const letterCase = select(CASES, { name: "case_sensitive" });
  const picker = filePicker({
    prompt: "Drop a table here, or choose a file",
    fields: [field("“A” and “a” are", letterCase, h("code", "case_sensitive"))],
    onChange() {
      example.hidden = true;
      load(setup, () => readFile(picker, lock), "Reading the file…");
    },
  });

  async function useExample() {
    try {
      const { response } = await request("GET", "console/example/iris.csv");
      picker.choose(new File([response], "iris.csv"));
      picker.element.querySelector("input").focus();
    } catch (error) {
      fill(setup, failure(error));
    }
  }

  const example = h(
    "div.actions.example",
    h("button", { type: "button", onclick: useExample }, "Use the iris example"),
    h("small", "150 flowers measured by Edgar Anderson, published by R. A. Fisher in 1936."),
  );
  const lock = (isLocked) => (picker.element.inert = isLocked);
  const lead = "One row for each example, and one column that holds its class.";
  return h("div.sections", heading("Train a model", lead), picker.element, example, setup);
}

async function readFile(picker, lock) {
  const [file, makeBody] = [picker.file, picker.snapshot()];
  const found = await post("inspect", makeBody({})).catch(picker.explain);
  // Reading the same file in another way should not undo the choices made so far.
  const before = latest?.file === file ? latest : null;
  const uses = before?.uses ?? new Map();
  const columns = columnChooser(found, uses);
  const chosen = trainOptions({
    found,
    fileName: file.name,
    earlier: before?.chosen.values(),
    onTarget: columns.setTarget,
    liveVersionOf: (wanted) => models.find(({ name }) => name === wanted)?.aliases.live,
  });
  if (file === picker.file) latest = { file, chosen, uses };
  const outcome = h("div");
  const buttons = h(
    "div.actions",
    h("button.primary", { value: "train" }, "Train"),
    h("button", { value: "cross_validate" }, "Cross-validate"),
  );

  async function start(button) {
    if (buttons.hidden) return;
    const { folds, promote, ...values } = chosen.values();
    const isTraining = button.value === "train";
    const all = { ...values, ...columns.options(), folds: isTraining ? null : folds };
    all.promote = promote && "auto";
    lock((buttons.hidden = true));
    try {
      const body = makeBody({ ...all, curves: true, wait: false });
      const job = await runJob(outcome, button.value, body).catch(picker.explain);
      if (job) showResult(job, outcome, makeBody);
      else fill(outcome, done("Cancelled. Nothing was saved."));
    } catch (error) {
      fill(outcome, failure(error));
    }
    lock((buttons.hidden = false));
    button.focus();
  }

  const size = `${counted(found.rows, "row")} and ${counted(found.columns.length, "column")}`;
  const naming = found.named ? "" : " The file has no names, so its columns are numbered.";
  return [
    warnings(found.warnings),
    card("What to learn", null, form(start, chosen.element, buttons, outcome)),
    card("Columns", `${size}, as the service read them.${naming}`, columns.element),
  ];
}

function showResult(job, outcome, makeBody) {
  const isTraining = job.kind === "train";
  const address = isTraining
    ? href("models", job.model, "versions", job.version)
    : href("cross-validations", job.id);
  if (isTraining) rememberTrainingFile(job.result, makeBody);
  const what = isTraining ? `version ${job.version} of ${job.model}` : "the cross-validation";
  const { promoted, promotion } = job.result;
  const isHeldBack = isTraining && !promoted && promotion.reason !== "not_asked";
  const why = isHeldBack && warnings([{ code: promotion.reason, message: promotion.message }]);
  fill(outcome, done("Done: see ", h("a", { href: address }, what), "."), why);
  // Someone who has gone on to another view, or has a reason to read, is left there.
  if (outcome.isConnected && !isHeldBack) location.hash = address;
}
