// The confusion matrix, shaded by each cell's share of its row.

import { card, h } from "../dom.js";
import { count, counted, percent, shortened } from "../format.js";
import { scroller, table } from "./table.js";

/** Past this many classes the matrix needs the page's whole width. */
export const FEW_CLASSES = 6;
const MOST_CLASSES = 50;

export function confusion({ labels, matrix }, title = "Confusion matrix") {
  if (labels.length > MOST_CLASSES) return commonestMistakes(labels, matrix);
  const isDense = labels.length > FEW_CLASSES;
  const isUpright = isDense && labels.some((label) => String(label).length > 3);
  // The names stay in view, so on a phone they must leave room for the cells.
  const longest = (isDense ? 20 : 40) * (matchMedia("(max-width: 600px)").matches ? 0.6 : 1);
  const name = (label, scope) =>
    h("th", { scope, title: label }, h("span", shortened(label, longest)));

  const rows = matrix.map((counts, truth) => {
    const total = counts.reduce((sum, rows) => sum + rows, 0);
    const cells = counts.map((rows, said) => {
      const share = rows / (total || 1);
      const meaning = `${counted(rows, "row")} of ${labels[truth]} (${percent(share)})`;
      // The root keeps rare mistakes visible.
      const properties = { "--shade": share ** 0.5, title: `${meaning} taken for ${labels[said]}` };
      const cell = h("td", properties, count(rows));
      cell.className = rows === 0 ? "none" : truth === said ? "right" : "wrong";
      return cell;
    });
    return h("tr", name(labels[truth], "row"), cells);
  });
  const grid = h(
    "table.matrix",
    { "aria-label": title },
    h(
      "thead",
      h(
        "tr",
        h("td"),
        labels.map((label) => name(label, "col")),
      ),
    ),
    h("tbody", rows),
  );
  grid.classList.toggle("dense", isDense);
  grid.classList.toggle("upright", isUpright);
  const frame = scroller(title, grid);
  const hint = h("small", { hidden: true }, "Scroll sideways for the other classes →");
  new ResizeObserver(() => (hint.hidden = frame.scrollWidth <= frame.clientWidth)).observe(frame);
  return card(title, "Rows are the truth, and columns the prediction.", hint, frame);
}

function commonestMistakes(labels, matrix) {
  const mistakes = matrix
    .flatMap((counts, truth) =>
      counts.flatMap((rows, said) => (rows && said !== truth ? [{ truth, said, rows }] : [])),
    )
    .sort((a, b) => b.rows - a.rows);
  const columns = [
    ["Truth", ({ truth }) => String(labels[truth])],
    ["Prediction", ({ said }) => String(labels[said])],
    ["Rows", ({ rows }) => count(rows), "figure"],
  ];
  const lead = `A matrix of ${count(labels.length)} classes would not be readable.`;
  const list = mistakes.length ? table("Mistakes", columns, mistakes) : h("p", "There are none.");
  return card("Commonest mistakes", lead, list);
}
