// How a version has done in use, and its model's history.

import { get, getAll, path } from "../api.js";
import { h } from "../dom.js";
import { drift } from "../parts/drift.js";
import { empty, load } from "../parts/feedback.js";
import { field, select } from "../parts/fields.js";
import { history } from "../parts/history.js";
import { lateLabels, shadows, traffic } from "../parts/in-use.js";
import { dateOf, dayOf } from "../parts/timeline.js";

const USUAL_DAYS = 90;
const SPANS = [
  [1, "Today (UTC)"],
  [7, "The last 7 days"],
  [30, "The last 30 days"],
  [USUAL_DAYS, "The last 90 days"],
  [365, "The last year"],
];
const PERIODS = [
  ["day", "Day"],
  ["week", "Week"],
];

export function monitorTab(details) {
  const { model, version } = details;
  const [figures, events] = [h("div.sections"), h("div")];
  const days = select(SPANS, { value: USUAL_DAYS });
  const by = select(PERIODS);
  const refresh = () => load(figures, read);

  async function read() {
    const where = path("models", model, "monitor");
    // The monitor pages through the versions, and an empty page tells the service's date.
    const { items } = await getAll(path("models", model));
    const { until } = await get(`${where}?offset=${2 ** 30}`);
    const query = new URLSearchParams({
      by: by.value,
      since: dateOf(dayOf(until) - days.value + 1),
      offset: Math.max(
        items.findIndex((item) => item.version === version),
        0,
      ),
      limit: 1,
    });
    const found = await get(`${where}?${query}`);
    const own = found.versions.find((each) => each.version === version);
    if (!own?.periods.length) return empty("This version has answered no calls in this time.");
    const use = { ...own, by: found.by, until };
    return [traffic(use), drift(use), lateLabels(use, details), shadows(use)];
  }

  refresh();
  load(events, async () => history((await getAll(path("models", model, "history"))).items));
  const controls = h("div.fields.row", { onchange: refresh }, field("Time", days), field("By", by));
  return [controls, figures, events];
}
