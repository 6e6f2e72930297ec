"""Warnings about values that training never saw."""

from model_core.columns.examples import Features
from model_core.errors import Notice, NoticeCode
from model_core.spelling.words import abridge
from model_core.terms.encoding import Encoding

_MOST_COLUMNS = 8
_MESSAGES: dict[NoticeCode, str] = {
    "unseen_missing": "Training saw no missing value in {}; they were imputed.",
    "unseen_category": "Categories that training never saw count as rare ones: {}.",
    "out_of_range": "Values lie far outside what training saw, in {}. Check their units.",
}


def unseen_values(encoding: Encoding, features: Features) -> list[Notice]:
    found: dict[NoticeCode, list[str]] = {}
    for term in encoding.terms:
        for code, item in term.unseen(features):
            found.setdefault(code, []).append(item)
    return [
        Notice(code=code, message=_MESSAGES[code].format(abridge(items, _MOST_COLUMNS)))
        for code, items in found.items()
    ]
