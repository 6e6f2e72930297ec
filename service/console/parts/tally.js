// The rows of each class in a CSV of predictions.

const CELL = /("[^"]*(?:""[^"]*)*"|[^,\r]*)(,|\r\n)/gy;

function* rowsOf(text) {
  let row = [];
  for (const [, cell, end] of text.matchAll(CELL)) {
    row.push(cell);
    if (end === ",") continue;
    yield row;
    row = [];
  }
}

const unquoted = (cell) => (cell[0] === '"' ? cell.slice(1, -1).replaceAll('""', '"') : cell);

/** `[label, rows]`, commonest first. `place` is that of the labels' column, from the end. */
export function tally(text, place, classes) {
  const rows = rowsOf(text);
  rows.next(); // The header.
  const counts = new Map();
  for (const row of rows) counts.set(row.at(place), (counts.get(row.at(place)) ?? 0) + 1);
  // A label that a spreadsheet would run as a formula is written after an apostrophe.
  const known = new Set(classes.map(String));
  const labelOf = (cell) => (known.has(cell) ? cell : cell.slice(1));
  const named = [...counts].map(([cell, rows]) => [labelOf(unquoted(cell)), rows]);
  return named.sort(([, a], [, b]) => b - a);
}
