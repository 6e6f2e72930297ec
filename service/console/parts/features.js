// The columns that a version uses, and what is usual in each.

/** The `order_by` column is among them when it holds dates. */
export const featuresOf = ({ columns, feature_names: names }) =>
  columns.filter(({ name, use }) => use === "feature" || (use === "order" && names.includes(name)));

/** Each feature's rounded mean or commonest category, or null where no value is usual. */
export function usualRow(version) {
  const usual = new Map(version.effects.columns.map((each) => [each.column, each.usual]));
  const rows = version.rows.train + version.rows.test;
  return featuresOf(version).map(({ name, kind, missing, mean }) => {
    if (missing > rows / 2) return null;
    return kind === "boolean" ? mean >= 0.5 : (usual.get(name) ?? null);
  });
}
