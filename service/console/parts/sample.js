// Rows to show beside a version. The service keeps none, so they come from a file given here.

import { ApiError, post } from "../api.js";

const SAMPLE = 600;
const trainingSamples = new Map();

/** A function that resolves to `/inspect`'s answer for a file, and asks for it only once. */
export function sampleOf(makeBody) {
  let answer = null;
  return () =>
    (answer ??= post("inspect", makeBody({ sample: SAMPLE })).catch((error) => {
      answer = null;
      throw error;
    }));
}

export const rememberTrainingFile = ({ fingerprint }, makeBody) =>
  trainingSamples.set(fingerprint, sampleOf(makeBody));

/** Such a function for the file that a version learned from, if it was trained on this page. */
export const trainingSample = ({ fingerprint }) => trainingSamples.get(fingerprint);

/** The place of a name or a label among `known`: exactly, or in any letter case; else -1. */
export function placeOf(cell, known) {
  // Labels such as 01 and 02 are read as numbers in a column that is not named as the target.
  if (typeof cell === "number") return known.findIndex((each) => Number(each) === cell);
  const texts = known.map(String);
  const exact = texts.indexOf(String(cell));
  const loose = (text) => text.toLowerCase() === String(cell).toLowerCase();
  return exact >= 0 || cell == null ? exact : texts.findIndex(loose);
}

/** The sample's rows as `{ cells, place }`: the cells of `wanted`, and the true class's place. */
export function rowsOf({ columns, sample }, wanted, { target, classes }) {
  const names = columns.map(({ name }) => name);
  const places = wanted.map(({ name }) => placeOf(name, names));
  if (places.includes(-1)) {
    const { name } = wanted[places.indexOf(-1)];
    throw new ApiError("missing_column", `The file has no column “${name}”. Choose another file.`);
  }
  const truth = placeOf(target, names);
  return sample.map((row) => ({
    cells: places.map((place) => row[place]),
    place: placeOf(row[truth], classes),
  }));
}
