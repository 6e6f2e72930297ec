// The columns that a version uses, and what is usual in each.

export const featuresOf = (version) => version.columns.filter(({ use }) => use === "feature");

/** The commonest category, or the mean to as many digits as the column's spread deserves. */
export function usualValue({ kind, categories, mean, std }) {
  if (kind === "category") return categories[0] ?? null;
  if (kind === "boolean") return mean >= 0.5;
  const digits = Math.floor(Math.log10(Math.abs(mean) / std || 1)) + 3;
  return Number(mean.toPrecision(Math.min(Math.max(digits, 1), 15)));
}
