"""Content negotiation by the `Accept` header (RFC 9110, section 12.5.1)."""

import re
from functools import lru_cache

_QUALITY = re.compile(rb";\s*+q=([01]?\.\d++|[01])")


@lru_cache(64)
def prefers_csv(accept: bytes) -> bool:
    """Whether CSV is acceptable and ranks above JSON, which is the default."""
    csv = _rank(accept, b"text/csv")
    return csv[0] > 0 and csv > _rank(accept, b"application/json")


def _rank(accept: bytes, media_type: bytes) -> tuple[float, int, int]:
    """The quality of the most specific range that matches. Ties go by specificity, then order."""
    ranges = [b"*/*", media_type.partition(b"/")[0] + b"/*", media_type]
    matches = []
    for position, entry in enumerate(accept.lower().split(b",")):
        if (name := entry.partition(b";")[0].strip()) in ranges:
            quality = _QUALITY.search(entry)
            matches.append((ranges.index(name), -position, float(quality[1]) if quality else 1.0))
    specificity, order, weight = max(matches, default=(0, 0, 0.0))
    return weight, specificity, order
