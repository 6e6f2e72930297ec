"""Finding a table's columns by name."""

from collections import Counter
from collections.abc import Sequence
from difflib import get_close_matches

from model_core.errors import InputError
from model_core.spelling.words import Matcher, listing, loose_key, quote


class Names:
    """A table's column names, of which no two are the same."""

    def __init__(self, names: Sequence[str]) -> None:
        if len(set(names)) < len(names):
            name = Counter(names).most_common(1)[0][0]
            places = [str(place + 1) for place, other in enumerate(names) if other == name]
            raise InputError(
                "duplicate_column",
                f"Columns {places[0]} and {places[1]} are both named {quote(name)}. Rename one; "
                "or, if a file's first row holds no names, set `header=false`.",
            )
        self.names = names
        self.find = Matcher(names).find

    def require(self, name: str, wanted_by: str) -> int:
        place = self.find(name)
        if place is None:
            raise self.missing([name], wanted_by)
        return place

    def missing(self, absent: Sequence[str], wanted_by: str) -> InputError:
        keys = {loose_key(name)[:100]: name for name in self.names[:1000]}
        close = get_close_matches(loose_key(absent[0])[:100], keys, n=1, cutoff=0.8)
        hint = f" Is {quote(keys[close[0]])} meant to be {quote(absent[0])}?" if close else ""
        return InputError(
            "missing_column",
            f"{wanted_by} the column{'s' * (len(absent) > 1)} {listing(absent)}, which the table "
            f"lacks.{hint} Its columns are: {listing(self.names, 100)}.",
        )
