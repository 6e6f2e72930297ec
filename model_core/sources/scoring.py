"""Score a source a part at a time, so that memory does not grow with it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

from model_core.errors import BadRow, InputError
from model_core.model.scoring import Scored
from model_core.options import Limits, ScoreOptions
from model_core.perceptron import Perceptron
from model_core.sources.shards import Shard
from model_core.tables.bad_rows import MOST_LISTED

_ROW_NUMBER = re.compile(r"(?<=[Rr]ow )\d+")


def score_shards(
    model: Perceptron, shards: Sequence[Shard], options: ScoreOptions, limits: Limits
) -> Iterator[tuple[Scored, float]]:
    """Each part's scores, and the share of the source that is done.

    A refusal counts rows from the start of the source; a part's `errors`, from the part's.
    """
    skipping = options.model_copy(update={"on_error": "skip"})
    score, before = partial(model.score, options=skipping, limits=limits), 0
    sizes = [sum(piece.size for piece in shard.pieces) for shard in shards]
    for shard, through in zip(shards, accumulate(sizes), strict=True):
        for scored in shard.read(score):
            errors = [_renumbered(error, before) for error in scored.errors or ()]
            if errors and options.on_error != "skip":
                first = [e.model_copy(update={"row": e.row + before}) for e in errors[:MOST_LISTED]]
                raise InputError(first[0].code, first[0].detail, first)
            before += scored.scores.shape[1] + len(errors)
            kept = errors if options.on_error == "skip" else None
            yield replace(scored, errors=kept), through / sum(sizes)


def _renumbered(error: BadRow, before: int) -> BadRow:
    detail = _ROW_NUMBER.sub(str(error.row + before), error.detail, count=1)
    return error.model_copy(update={"detail": detail})
