// Paints the decision regions behind a chart.

import { shortened } from "../format.js";
import { colour } from "./chart.js";

/** Scores are taken at this many places along each axis. */
export const GRID = 41;
const PIXELS = 600;
/** A region of fewer pixels on the screen has no room for its name. */
const SMALLEST_NAMED = 1500;
const COLOURS = ["#3f74e8", "#e08a1e", "#1fa187", "#c2569e", "#8a6fdf", "#8d9a2b", "#d9534f"];

export const MOST_CLASSES = COLOURS.length;

/** The positive label is blue, as a score above zero is elsewhere. */
export const coloursOf = ({ classes, positive_label: positive }) =>
  classes[1] === positive ? [COLOURS[1], COLOURS[0]] : COLOURS;

/** A Chart.js plugin. `scores` holds each class's score at each place, row by row upwards. */
export function regionsBackdrop(scores, classes, colours) {
  const picture = new OffscreenCanvas(PIXELS, PIXELS);
  const pen = picture.getContext("2d");
  const areas = classes.map((label) => ({ label, size: 0, x: 0, y: 0 }));
  for (let row = 0; row < PIXELS; row++) {
    const level = alongRow(scores, (PIXELS - row - 0.5) / PIXELS);
    let start = 0;
    let winner = winnerAt(level, 0);
    for (let pixel = 1; pixel <= PIXELS; pixel++) {
      const next = pixel < PIXELS ? winnerAt(level, (pixel + 0.5) / PIXELS) : -1;
      if (next === winner) continue;
      pen.fillStyle = colours[winner];
      pen.fillRect(start, row, pixel - start, 1);
      areas[winner].size += pixel - start;
      areas[winner].x += ((pixel - start) * (pixel + start)) / 2;
      areas[winner].y += (pixel - start) * row;
      [start, winner] = [pixel, next];
    }
  }
  return {
    id: "regions",
    beforeDatasetsDraw({ ctx, chartArea: { left, top, width, height } }) {
      ctx.save();
      ctx.globalAlpha = 0.17;
      ctx.drawImage(picture, left, top, width, height);
      ctx.restore();
    },
    afterDatasetsDraw: (chart) => nameRegions(chart, areas),
  };
}

/** Among many classes, colour alone does not tell the regions apart. */
function nameRegions({ ctx, chartArea: { left, top, width, height } }, areas) {
  const [across, down] = [width / PIXELS, height / PIXELS];
  ctx.save();
  ctx.font = `600 13px ${getComputedStyle(document.body).fontFamily}`;
  ctx.textAlign = "center";
  ctx.lineWidth = 3;
  ctx.lineJoin = "round";
  ctx.strokeStyle = colour("surface")();
  ctx.fillStyle = colour("text")();
  for (const { label, size, x, y } of areas) {
    if (size * across * down < SMALLEST_NAMED) continue;
    const text = [shortened(label, 16), left + (x / size) * across, top + (y / size) * down];
    ctx.strokeText(...text);
    ctx.fillText(...text);
  }
  ctx.restore();
}

/** The place of the class that is painted at these shares of the width and the height. */
export const shadeAt = (scores, across, up) => winnerAt(alongRow(scores, up), across);

const between = (from, to, share) => from + (to - from) * share;

function alongRow(scores, height) {
  const place = height * (GRID - 1);
  const first = Math.floor(place) * GRID;
  return scores
    .slice(first, first + GRID)
    .map((below, column) =>
      below.map((score, own) => between(score, scores[first + GRID + column][own], place % 1)),
    );
}

function winnerAt(level, across) {
  const place = across * (GRID - 1);
  const left = level[Math.floor(place)];
  const right = level[Math.floor(place) + 1];
  let winner = 0;
  let best = -Infinity;
  for (let own = 0; own < left.length; own++) {
    const score = between(left[own], right[own], place % 1);
    if (score > best) {
      winner = own;
      best = score;
    }
  }
  return winner;
}
