// Figures over the monitor's days or weeks.

import { chart } from "./chart.js";

const DAY = 86_400_000;
const dates = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });

/** Days since 1970, of a date such as `2031-03-05`; and the reverse. */
export const dayOf = (date) => Date.parse(date) / DAY;
export const dateOf = (day) => new Date(day * DAY).toISOString().slice(0, 10);

/** A point for each period in which `measure` gives a figure. */
export const series = (periods, measure) =>
  periods
    .map((period) => ({ x: dayOf(period.start), y: measure(period) ?? null, period }))
    .filter(({ y }) => y !== null);

/** The ends of the axis of time, which every chart of a version shares. */
function extent({ periods, by, until }) {
  const margin = by === "week" ? 4 : 0.6;
  const last = dayOf(until); // Not the last period, so that traffic that has stopped shows.
  return [Math.min(dayOf(periods[0].start), last - 6) - margin, last + margin];
}

/** A line at one height, through the whole time. */
export const level = (use, y) => extent(use).map((x) => ({ x, y }));

/** `use` is a version's part of the monitor's answer, with its `by` and `until`. */
export function timeline(use, { describe, ...others }) {
  const [min, max] = extent(use);
  const named = (day) => dates.format(day * DAY);
  const when = use.by === "week" ? "Week of " : "";
  return chart({
    x: { min, max, offset: false, ticks: { precision: 0, includeBounds: false, callback: named } },
    describe: (point) => [when + named(point.x), ...describe(point)],
    ...others,
  });
}
