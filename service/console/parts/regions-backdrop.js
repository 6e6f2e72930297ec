// Paints the decision regions behind a chart.

/** Scores are taken at this many places along each axis. */
export const GRID = 21;
const PIXELS = 600;
const FIRST_COLOURS = ["#3f74e8", "#e08a1e", "#1fa187", "#c2569e", "#8a6fdf", "#8d9a2b"];

export const classColour = (place) =>
  FIRST_COLOURS[place] ?? `hsl(${(place * 137.5) % 360} 55% ${place % 2 ? 45 : 60}%)`;

/** A Chart.js plugin. `scores` holds each class's score at each place, row by row upwards. */
export function regionsBackdrop(scores) {
  const picture = new OffscreenCanvas(PIXELS, PIXELS);
  const pen = picture.getContext("2d");
  const classes = scores[0].map((_, place) => place);
  for (let row = 0; row < PIXELS; row++) {
    const level = alongRow(scores, (PIXELS - row - 0.5) / PIXELS);
    let start = 0;
    let winner = winnerAt(level, classes, 0);
    for (let pixel = 1; pixel <= PIXELS; pixel++) {
      const next = pixel < PIXELS ? winnerAt(level, classes, (pixel + 0.5) / PIXELS) : -1;
      if (next === winner) continue;
      pen.fillStyle = classColour(winner);
      pen.fillRect(start, row, pixel - start, 1);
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
  };
}

// Scores are linear, or made of a few linear pieces, so a coarse grid gives the ones between.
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

function winnerAt(level, classes, across) {
  const place = across * (GRID - 1);
  const left = level[Math.floor(place)];
  const right = level[Math.floor(place) + 1];
  let winner = 0;
  let best = -Infinity;
  for (const own of classes) {
    const score = between(left[own], right[own], place % 1);
    if (score > best) {
      winner = own;
      best = score;
    }
  }
  return winner;
}
