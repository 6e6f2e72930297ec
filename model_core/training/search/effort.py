"""How long a search is."""

from dataclasses import dataclass

from model_core.arrays import Indices

# Of all the crosses together, which bounds the size of a model with many classes.
_MOST_WEIGHTS = 2**22


@dataclass(frozen=True)
class Effort:
    bags: int
    """Fits that each hold out one fold, and are then averaged."""
    folds: int
    crosses: int
    """The most for one bag."""
    depth: int
    """The tests in a cross."""
    rate: float
    """Of the first cross's Newton step. It rises fourfold by the last."""
    pairs: int
    """The most sums, products and ratios that a bag tries."""

    @classmethod
    def plan(cls, counts: Indices, width: int, tune: bool, most_cells: int) -> "Effort":
        """For a sample with these class counts, and that many terms before the crosses."""
        rows, units = int(counts.sum()), 1 if len(counts) == 2 else len(counts)
        depth = 6 if rows >= 1000 else 5 if rows >= 100 else 4
        if rows > 50_000 or units > 50 or units * width > 200_000:
            bags, count, crosses = 2, 10, 500
        elif rows - counts.max() >= 1000:
            bags, count, crosses = 4, 10, 300
        else:
            bags, count, crosses = 6, 6, 200  # Few rows tell much, so each is held out once.
        if tune:
            bags, count, crosses = min(2 * bags, 10), 10, 2 * crosses
        cells = min((_MOST_WEIGHTS << tune) // units, most_cells // len(counts) - 2 * width)
        crosses = max(min(crosses, (cells >> depth) // bags), 1)
        return cls(bags, count, crosses, depth, 0.06 if tune else 0.1, 20 if tune else 12)
