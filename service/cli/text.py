"""Plain text for a terminal, in which users' text stays text."""

import re
from collections.abc import Sequence

# Control codes, line separators, and the marks that reverse the direction of what follows.
UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
GAP = "  "


def printable(text: str) -> str:
    """`text` on one line, with whatever a terminal would act on spelled out."""
    return UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def shown(value: object) -> str:
    """A label, a count or a figure."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.4f}"
    return "-" if value is None else printable(str(value))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 'es' if noun.endswith('s') else 's'}"


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def table(rows: Sequence[Sequence[object]], left: int = 1, gap: str = GAP) -> str:
    """Aligned columns, the first `left` of them to the left. No cell is ever cut or wrapped."""
    cells = [list(map(shown, row)) for row in rows]
    widths = [max(map(width_of, column)) for column in zip(*cells, strict=True)]

    def padded(place: int, cell: str) -> str:
        space = " " * (widths[place] - width_of(cell))
        return cell + space if place < left else space + cell

    return "\n".join(gap.join(map(padded, range(len(row)), row)).rstrip() for row in cells)
