// Trainings and cross-validations, and what became of each.

import { get, getAll, path } from "../api.js";
import { card, fill, h, heading, href } from "../dom.js";
import { moment, percent } from "../format.js";
import { empty, failure } from "../parts/feedback.js";
import { isActive, KINDS, outcomeOf, pause, resultLink, watchJob } from "../parts/job.js";
import { table } from "../parts/table.js";

const REFRESH = 2000;

function state({ status, progress }) {
  if (status === "running" && progress) return `Running, ${percent(progress.fraction)}`;
  const text = status === "succeeded" ? "Done" : status[0].toUpperCase() + status.slice(1);
  return status === "failed" ? h("span.badge.against", text) : text;
}

const COLUMNS = [
  ["Job", ({ id, kind }) => h("a", { href: href("jobs", id) }, KINDS[kind])],
  ["Model", ({ model }) => model],
  ["State", state],
  ["Result", (job) => job.status === "succeeded" && resultLink(job)],
  ["Started", ({ created_at: time }) => moment(time), "figure muted optional"],
];

export async function jobsView() {
  const list = h("section.card");
  const show = (jobs) => fill(list, table("Jobs", COLUMNS, jobs));
  let { items } = await getAll("jobs");
  if (!items.length) return [heading("Jobs"), empty("Nothing has been trained yet.")];

  async function refresh() {
    while (items.some(isActive)) {
      await pause(REFRESH);
      if (!list.isConnected) return;
      if (list.contains(document.activeElement)) continue;
      ({ items } = await getAll("jobs").catch(() => ({ items })));
      show(items);
    }
  }

  show(items);
  refresh();
  return [heading("Jobs", "Trainings and cross-validations, the newest first."), list];
}

export async function jobView(id) {
  const job = await get(path("jobs", id));
  const region = h("div");
  watchJob(region, job, { isWanted: () => region.isConnected || location.hash.endsWith(id) })
    .then((ended) => ended && outcomeOf(ended))
    .catch(failure)
    .then((outcome) => fill(region, outcome));
  const all = h("a.button", { href: href("jobs") }, "All jobs");
  const title = `${KINDS[job.kind]} of ${job.model}`;
  return [heading(title, `Started ${moment(job.created_at)}`, all), card("State", null, region)];
}
