// Runs a training or a cross-validation, with its progress and a way to cancel it.

import { ApiError, get, path, post, remove } from "../api.js";
import { fill, h } from "../dom.js";
import { amount, count } from "../format.js";
import { failure } from "./feedback.js";

const FIRST_PAUSE = 50;
const LONGEST_PAUSE = 500;
const MOST_FAILED_POLLS = 20;

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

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

/** Resolves to the job once it has succeeded, or to null if it was cancelled. */
export async function runJob(region, endpoint, body) {
  const cancelling = new AbortController();
  const bar = h("progress", { max: 1, "aria-label": "Progress" });
  const status = h("span", "Sending the file");
  const cancel = h("button", { type: "button" }, "Cancel");
  cancel.onclick = () => {
    cancelling.abort();
    cancel.textContent = "Cancelling…";
  };
  const trouble = h("div");
  fill(region, h("div.job", h("div", status, bar), cancel), trouble);
  cancel.focus();

  const { signal } = cancelling;
  let job;
  try {
    job = await post(endpoint, body, { signal, onUpload: (share) => (bar.value = share) });
  } catch (error) {
    if (error.code === "cancelled") return null;
    throw error;
  }

  let [wait, failures] = [FIRST_PAUSE, 0];
  while (job.status === "queued" || job.status === "running") {
    status.textContent = describe(job);
    if (job.progress) bar.value = job.progress.fraction;
    else bar.removeAttribute("value");
    await pause(wait);
    wait = Math.min(wait * 1.3, LONGEST_PAUSE);
    try {
      job = await (signal.aborted ? remove : get)(path("jobs", job.id));
      failures = 0;
      fill(trouble);
    } catch (error) {
      // The job goes on while the network is away.
      if (error.code !== "unreachable" || ++failures > MOST_FAILED_POLLS) throw error;
      fill(trouble, failure(error));
    }
  }
  if (job.status === "failed") throw new ApiError(job.error.code, job.error.detail);
  return job.status === "succeeded" ? job : null;
}
