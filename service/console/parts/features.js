// The columns that a version uses, and what is usual in each.

/** The `order_by` column is among them when it holds dates. */
export const featuresOf = ({ columns, feature_names: names }) =>
  columns.filter(({ name, use }) => use === "feature" || (use === "order" && names.includes(name)));

/** The commonest category, today, or the mean to as many digits as its spread deserves. */
export function usualValue({ kind, categories, mean, std }) {
  if (kind === "category") return categories[0] ?? null;
  if (kind === "date") return new Date().toISOString().slice(0, 10);
  if (kind === "boolean") return mean >= 0.5;
  const digits = Math.floor(Math.log10(Math.abs(mean) / std || 1)) + 3;
  return Number(mean.toPrecision(Math.min(Math.max(digits, 1), 15)));
}
