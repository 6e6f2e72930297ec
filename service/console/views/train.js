// From a file to a new version, or to a cross-validation.

import { get, getAll, post, request } from "../api.js";
import { card, fill, h, heading, href } from "../dom.js";
import { counted } from "../format.js";
import { columnChooser } from "../parts/columns.js";
import { ask } from "../parts/dialog.js";
import { done, failure, load, warnings } from "../parts/feedback.js";
import { form, option, yesOrNo } from "../parts/fields.js";
import { filePicker } from "../parts/file-picker.js";
import { isActive, KINDS, noticesOf, outcomeOf, resultLink, runJob } from "../parts/job.js";
import { changeOfTask } from "../parts/replacing.js";
import { rememberTrainingFile } from "../parts/sample.js";
import { trainOptions } from "../parts/train-options.js";

// Built once, so that the file, the choices and a running job outlast a visit to another view.
let page = null;
let latest = null;
let models = [];
let isRunning = false;
const underWay = h("div.stack");

export async function trainView() {
  // This is also what asks for a key, before any file is sent.
  const [listed, jobs] = await Promise.all([getAll("models"), get("jobs")]);
  models = listed.items;
  fill(underWay, !isRunning && jobs.items.filter(isActive).slice(0, 3).map(jobNotice));
  latest?.chosen.refresh();
  page ??= buildPage();
  return page;
}

function jobNotice({ id, kind, model }) {
  const link = h("a", { href: href("jobs", id) }, "Watch or cancel it");
  return done(`${KINDS[kind]} of ${model} is under way. `, link, ".");
}

function buildPage() {
  const setup = h("div.sections");
  const picker = filePicker({
    prompt: "Drop a table here, or choose a file",
    fields: [option(yesOrNo("case_sensitive"), "Whether “A” and “a” are different values.")],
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
  const lock = (isLocked) => (picker.element.inert = isRunning = isLocked);
  const lead = "One row for each example, and one column that holds its class.";
  const title = heading("Train a model", lead);
  return h("div.sections", title, underWay, picker.element, example, setup);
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
    liveOf: (wanted) => models.find(({ name }) => name === wanted)?.live,
  });
  if (file === picker.file) latest = { file, chosen, uses };
  const outcome = h("div");
  const crossValidate = h("button", { value: "cross_validate" }, "Cross-validate");
  const buttons = h("div.actions", h("button.primary", { value: "train" }, "Train"), crossValidate);

  function optionsFor(endpoint) {
    const { goal, folds, promote, all_classes: allClasses, ...values } = chosen.values();
    const options = { ...values, ...columns.options(), curves: true, wait: false };
    if (allClasses) options.categorical.push(options.target);
    return { ...options, ...(endpoint === "train" ? { promote: promote && "auto" } : { folds }) };
  }

  async function start(button) {
    if (buttons.hidden) return;
    const options = optionsFor(button.value);
    lock((buttons.hidden = true));
    try {
      if (!options.promote || (await mayReplaceLive(options, found))) {
        const job = await runJob(outcome, button.value, makeBody(options)).catch(picker.explain);
        showOutcome(job, outcome, makeBody);
      }
    } catch (error) {
      fill(outcome, failure(error));
    }
    lock((buttons.hidden = false));
    button.focus();
  }

  const choosing = form(start, chosen.element, buttons, outcome);
  // Enter would press Train from any field, and so put a model live by accident.
  choosing.onkeydown = (event) => {
    const { localName, name } = event.target;
    if (event.key !== "Enter" || !["input", "select"].includes(localName) || name === "model") return;
    event.preventDefault();
    if (name === "folds") choosing.requestSubmit(crossValidate);
  };

  const size = `${counted(found.rows, "row")} and ${counted(found.columns.length, "column")}`;
  const naming = found.named ? "" : " The file has no names, so its columns are numbered.";
  return [
    warnings(found.warnings),
    card("What to learn", null, choosing),
    card("Columns", `${size}, as the service read them.${naming}`, columns.element),
  ];
}

/** Asks first, if the model's live version does another task. */
async function mayReplaceLive({ model, target }, { columns }) {
  models = (await getAll("models")).items;
  const live = models.find(({ name }) => name === model)?.live;
  const classes = columns.find(({ name }) => name === target)?.classes;
  const change = changeOfTask(live, { target, classes: classes?.length ? classes : null });
  const advice = h("p", "To keep both, cancel and give this model another name.");
  return !change || ask(`Replace “${model}”?`, [change, advice], "Train and replace");
}

function showOutcome(job, outcome, makeBody) {
  fill(outcome, outcomeOf(job));
  if (job.status !== "succeeded") return;
  if (job.kind === "train") rememberTrainingFile(job.result, makeBody);
  // Someone who has gone on to another view, or has a notice to read, is left there.
  if (outcome.isConnected && !noticesOf(job).length) location.hash = resultLink(job).hash;
}
