"""A confusion matrix that can be read in a terminal, however many classes it has."""

import heapq
import shutil
import sys
from collections.abc import Iterator

from service.cli.text import GAP, shown, table, width_of

MOST_CLASSES = 40
MOST_MISTAKES = 20
FILE_WIDTH = 160


def confusion(labels: list[object], matrix: list[list[int]]) -> str:
    names = list(map(shown, labels))
    if len(names) > MOST_CLASSES:
        return _commonest_mistakes(names, matrix)
    room = shutil.get_terminal_size().columns if sys.stdout.isatty() else FILE_WIDTH
    cells = [[str(count or ".") for count in row] for row in matrix]
    heads = names
    if len(list(_panels(names, heads, cells, GAP, room))) == 1:
        gap = GAP
    else:
        gap = " "
        if max(map(width_of, names)) > 3:  # Numbers stand in for the names at the top.
            heads = [str(number) for number in range(1, len(names) + 1)]
            if not all(isinstance(label, str) for label in labels):
                heads = [f"#{head}" for head in heads]
            names = [f"{head:>3} {name}" for head, name in zip(heads, names, strict=True)]
    panels = "\n\n".join(_panels(names, heads, cells, gap, room))
    return f"Confusion matrix (row: truth, column: prediction)\n{panels}"


def _panels(
    names: list[str], heads: list[str], cells: list[list[str]], gap: str, room: int
) -> Iterator[str]:
    """The matrix in as many parts, each of whole columns, as it takes to fit the room."""
    rows, margin = [heads, *cells], max(map(width_of, names))
    starts, used = [0], margin
    for place, column in enumerate(zip(*rows, strict=True)):
        width = len(gap) + max(map(width_of, column))
        # Beside very long names, a few columns each would be harder to read than long lines.
        if used + width > max(room, margin + 40) and place > starts[-1]:
            starts.append(place)
            used = margin
        used += width
    for start, end in zip(starts, [*starts[1:], len(heads)], strict=True):
        named = zip(["", *names], rows, strict=True)
        yield table([[name, *row[start:end]] for name, row in named], gap=gap)


def _commonest_mistakes(names: list[str], matrix: list[list[int]]) -> str:
    mistakes = (
        (names[truth], names[predicted], count)
        for truth, row in enumerate(matrix)
        for predicted, count in enumerate(row)
        if count and truth != predicted
    )
    commonest = heapq.nlargest(MOST_MISTAKES, mistakes, key=lambda mistake: mistake[2])
    if not commonest:
        return "No row was mistaken."
    rows = table([("truth", "prediction", "rows"), *commonest], left=2)
    return f"The commonest mistakes (--json has the whole confusion matrix)\n{rows}"
