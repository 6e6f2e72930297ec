// A version's metrics for each value of one column of a file.

import { post } from "../api.js";
import { card, fill, h } from "../dom.js";
import { count, percent, range, score, shortened } from "../format.js";
import { failure, load, warnings } from "./feedback.js";
import { choices, field, select } from "./fields.js";
import { intervalTrack, measured } from "./headline.js";
import { table } from "./table.js";

const NONE = ["", "Choose a column"];

/** `makeBody(options)` gives the file as the body of a call. */
export function segments({ model, version, positive_label: positive }, makeBody) {
  const body = h("div.stack");
  const by = select([NONE], { onchange: () => load(body, measure, "Measuring…") });

  async function offerColumns() {
    const { columns } = await post("inspect", makeBody({ target: null, sample: 0 }));
    const dividing = columns.filter(
      ({ kind }) => !["identifier", "text", "constant"].includes(kind),
    );
    fill(by, choices([NONE, ...dividing.map(({ name }) => [name, name])]));
  }

  async function measure() {
    if (!by.value) return null;
    const found = await post("evaluate", makeBody({ model, version, by: by.value }));
    return [
      warnings(found.warnings.filter(({ code }) => code === "worse_segment")),
      table("Segments", columnsOf(found.metrics, positive), found.segments),
      h(
        "small.optional",
        "A bar is the 95% interval of the accuracy. The tick is the accuracy on all the rows.",
      ),
    ];
  }

  offerColumns().catch((error) => fill(body, failure(error)));
  const section = card("Segments", "Whether it does as well for every kind of row.", body);
  section.firstChild.append(field("Split by", by));
  return section;
}

function columnsOf(whole, positive) {
  const interval = ({ metrics: { intervals } }) =>
    h(
      "div",
      { title: range(intervals.accuracy) },
      intervalTrack("div", intervals.accuracy, whole.accuracy),
    );
  const figure =
    (name) =>
    ({ metrics }) =>
      score(measured(metrics, name, positive));
  return [
    ["Segment", ({ value }) => String(value ?? "(missing)")],
    ["Rows", ({ metrics }) => count(metrics.rows), "figure"],
    ["Accuracy", figure("accuracy"), "figure"],
    [h("span.unseen", "Interval"), interval, "picture optional"],
    ["Precision", figure("precision"), "figure"],
    ["Recall", figure("recall"), "figure"],
    positive !== null && [
      `Predicted “${shortened(positive, 16)}”`,
      (segment) => percent(segment.predicted_positive),
      "figure optional",
    ],
  ].filter(Boolean);
}
