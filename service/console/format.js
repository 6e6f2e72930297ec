// Figures and names as they are shown.

const NONE = "–";
const LOCALE = "en";
const significant = new Intl.NumberFormat(LOCALE, { maximumSignificantDigits: 3 });

export const METRICS = {
  accuracy: "Accuracy",
  precision: "Precision",
  recall: "Recall",
  f1: "F1",
  balanced_accuracy: "Balanced accuracy",
  mcc: "Matthews correlation",
  roc_auc: "ROC AUC",
  average_precision: "Average precision",
  log_loss: "Log loss",
};

export const count = (value) => value.toLocaleString(LOCALE);
export const counted = (value, one, many = `${one}s`) =>
  `${count(value)} ${value === 1 ? one : many}`;
export const score = (value, digits = 3) =>
  value == null ? NONE : value.toFixed(digits).replace("-", "−");
/** A difference between scores, which is often small. */
export const gain = (value) => (value > 0 ? "+" : "") + score(value, 4);
/** A weight or a share of a score. */
export const effect = (value) =>
  (value > 0 ? "+" : "") + (Math.abs(value) < 1000 ? score(value) : amount(value));
export const range = ([low, high], format = score) => `${format(low)} to ${format(high)}`;

/** Never 0% or 100% unless it is exactly that. */
export function percent(share) {
  if (share > 0 && share < 0.001) return "<0.1%";
  if (share < 1 && share > 0.999) return ">99.9%";
  return `${(share * 100).toFixed(1)}%`;
}

/** A number of any size, to three digits. */
export function amount(value) {
  const size = Math.abs(value);
  const plain = size === 0 || (size >= 1e-4 && size < 1e7);
  return (plain ? significant.format(value) : value.toExponential(2)).replace("-", "−");
}

export const isThousandths = (value) => Number(value.toFixed(3)) === value;

/** A cut-off, with more digits near 1. Rounding it down keeps the row that it came from. */
export function cutOff(probability) {
  const nearest = Math.min(probability, 1 - probability);
  if (nearest < 1e-12 || isThousandths(probability)) return String(probability);
  const digits = 3 - Math.floor(Math.log10(nearest));
  return String(Number((Math.floor(probability * 10 ** digits) / 10 ** digits).toFixed(digits)));
}

export function bytes(size) {
  const power = Math.min(Math.floor(Math.log10(Math.max(size, 1)) / 3), 3);
  return `${significant.format(size / 1000 ** power)} ${["bytes", "kB", "MB", "GB"][power]}`;
}

/** A file's name without its endings. */
export const stemOf = (fileName) => fileName.replace(/(\.\w+)?(\.gz|\.zip)?$/, "");

export const moment = (text) =>
  new Date(text).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Cut in the middle, since long names often differ only at their ends. */
export function shortened(value, length) {
  const letters = [...String(value)];
  if (letters.length <= length) return String(value);
  const tail = Math.floor(length / 3);
  return [...letters.slice(0, length - tail - 1), "…", ...letters.slice(-tail)].join("");
}
