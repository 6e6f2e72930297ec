// What callers would notice if one version took another's place.

import { warnings } from "./feedback.js";

const sorted = (classes) => JSON.stringify(classes.map(String).sort());

/** A warning if `next` has another target or other classes than `live`. Null is not known. */
export function changeOfTask(live, next) {
  if (!live) return false;
  const notice = (text) => warnings([{ message: `Version ${live.version}, now live, ${text}.` }]);
  if (live.target && next.target && live.target !== next.target) {
    return notice(`predicts “${live.target}”, but this one predicts “${next.target}”`);
  }
  const isOther = next.classes && sorted(live.classes) !== sorted(next.classes);
  return Boolean(isOther) && notice("has other classes than this one");
}
