// A training or a cross-validation: its progress, a way to cancel it, and how it ended.

import { ApiError, get, path, post, remove } from "../api.js";
import { fill, h, href } from "../dom.js";
import { amount, count } from "../format.js";
import { done, failure, warnings } from "./feedback.js";

const FIRST_PAUSE = 50;
const LONGEST_PAUSE = 500;
export const KINDS = { train: "Training", cross_validate: "Cross-validation" };

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));
export const isActive = ({ status }) => status === "queued" || status === "running";

function describe({ status, progress }) {
  if (status === "queued") return "Waiting for its turn";
  if (!progress) return "Starting";
  const { stage, epoch, loss } = progress;
  return [
    stage[0].toUpperCase() + stage.slice(1),
    epoch !== null && `step ${count(epoch)}`,
    loss !== null && `loss ${amount(loss)}`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function progressPanel(region) {
  const bar = h("progress", { max: 1, "aria-label": "Progress" });
  const [status, trouble] = [h("span", "Sending the file"), h("div")];
  const cancel = h("button", { type: "button" }, "Cancel");
  const panel = { bar, status, trouble, cancel, allowCancel };

  function allowCancel() {
    const cancelling = new AbortController();
    panel.signal = cancelling.signal;
    cancel.textContent = "Cancel";
    cancel.onclick = () => {
      cancelling.abort();
      cancel.textContent = "Cancelling…";
    };
  }

  allowCancel();
  fill(region, h("div.stack", h("div.job", h("div", status, bar), cancel), trouble));
  return panel;
}

/** Sends `body`, and resolves as `watchJob` does. */
export async function runJob(region, endpoint, body) {
  const panel = progressPanel(region);
  panel.cancel.focus();
  const onUpload = (share) => (panel.bar.value = share);
  try {
    const job = await post(endpoint, body, { signal: panel.signal, onUpload });
    return await watchJob(region, job, { panel });
  } catch (error) {
    if (error.code === "cancelled") return { status: "cancelled" };
    throw error;
  }
}

/**
 * Resolves to the job once it has ended, with `cancelAsked`, or to null once it is not wanted.
 * It throws the error of a job that failed.
 */
export async function watchJob(region, job, { panel = progressPanel(region), isWanted }) {
  for (let wait = FIRST_PAUSE; isActive(job); wait = Math.min(wait * 1.3, LONGEST_PAUSE)) {
    panel.status.textContent = describe(job);
    if (job.progress) panel.bar.value = job.progress.fraction;
    else panel.bar.removeAttribute("value");
    await pause(wait);
    const isCancelling = panel.signal.aborted;
    if (!isCancelling && isWanted?.() === false) return null;
    try {
      job = await (isCancelling ? remove : get)(path("jobs", job.id));
      fill(panel.trouble);
    } catch (error) {
      // The job goes on while the network or the store is away, or a cancel is refused.
      const isPassing = error.code === "unreachable" || error.status >= 500;
      if (!isPassing && !isCancelling) throw error;
      fill(panel.trouble, failure(error));
      if (isPassing) continue;
      panel.allowCancel();
      await pause(10 * LONGEST_PAUSE);
    }
  }
  if (job.status === "failed") throw new ApiError(job.error.code, job.error.detail);
  return { ...job, cancelAsked: panel.signal.aborted };
}

export function resultLink({ kind, id, model, version }) {
  return kind === "train"
    ? h("a", { href: href("models", model, "versions", version) }, `version ${version} of ${model}`)
    : h("a", { href: href("cross-validations", id) }, "the cross-validation");
}

/** What there is to read about a job that succeeded, before its result. */
export function noticesOf({ cancelAsked, kind, version, result: { promoted, promotion } }) {
  const saved = `: version ${version} was saved${promoted ? ", and went live" : ""}`;
  const isHeldBack = promoted === false && promotion.reason !== "not_asked";
  return [
    cancelAsked && { message: `It was too late to cancel${kind === "train" ? saved : ""}.` },
    isHeldBack && promotion,
  ].filter(Boolean);
}

export function outcomeOf(job) {
  if (job.status === "cancelled") return done("Cancelled. Nothing was saved.");
  return h("div.stack", done("Done: see ", resultLink(job), "."), warnings(noticesOf(job)));
}
