"""Digits that are codes, though they could be read as numbers."""

import re
from collections.abc import Collection

_PADDED = re.compile(r"0\d+", re.ASCII)
_CHOICES = re.compile(r"[1-9]\d?(?:, ?[1-9]\d?){0,98}", re.ASCII)


def are_padded(texts: Collection[str]) -> bool:
    """Whether these are all digits, and some have leading zeros, as `007` has."""
    return all(map(str.isdigit, texts)) and any(map(_PADDED.fullmatch, texts))


def are_choices(texts: Collection[str]) -> bool:
    """Whether these are a survey's answers, where `1,3` is the first choice and the third."""
    if "," not in "".join(texts) or not all(map(_CHOICES.fullmatch, texts)):
        return False
    lists = [text.replace(" ", "").split(",") for text in texts if "," in text]
    # Decimals would repeat a digit (`2,2`), use those that no row has alone, or be halves.
    if any(len(set(choices)) < len(choices) for choices in lists):
        return False
    if {choices[-1] for choices in lists} <= {"5"}:
        return False
    listed = {choice for choices in lists for choice in choices}
    return len(listed.intersection(texts)) > len(listed) / 2
