"""Telling sentences and names from categories and identifiers."""

import re
import unicodedata

# More different sentences than this are messages, however often each recurs.
_MOST_PHRASES = 100
_FEW_PHRASES = 30
_FEWEST_WORDS = 10
# A space, or two characters of a script that puts none between its words, such as Thai or Chinese.
_WORD_BREAK = re.compile(
    r"\s+|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]{2}"
)
_PUNCTUATION = ".,;:!?'\"()[]-’“”"


def is_letters(word: str) -> bool:
    """Accents and vowel signs count as letters."""
    return word.isalpha() or all(unicodedata.category(c)[0] in "LM" for c in word)


def is_sentence(text: str) -> bool:
    """Whether it has four words or more."""
    return len(_WORD_BREAK.findall(text[:1000])) >= 3


def is_prose(sample: list[str], values: int, unique_share: float) -> bool:
    """Of a column with that many different values, which are that share of its filled cells."""
    sample = [text[:1000] for text in sample]
    breaks = sum(len(_WORD_BREAK.findall(text)) for text in sample) / len(sample)
    pieces = [piece.strip(_PUNCTUATION) for text in sample for piece in text.split()]
    words = [piece for piece in pieces if _is_word(piece)]
    letters = sum(map(len, words)) / max(sum(map(len, pieces)), 1)
    many = values > _MOST_PHRASES
    if breaks >= 4:
        seldom_repeat = unique_share > (0.2 if values > _FEW_PHRASES else 0.5)
        return (many or seldom_repeat) and letters >= 0.2
    if len(set(words)) < _FEWEST_WORDS or values < 2 * _FEWEST_WORDS:
        return False  # `Order 17` is an identifier.
    if breaks >= 0.5:
        return letters >= 0.5 and unique_share > (0.1 if many and breaks >= 1.5 else 0.5)
    # Codes have one length, or capitals in odd places.
    usual = sum(word[1:] == word[1:].lower() for word in words) >= 0.9 * len(pieces)
    return unique_share > 0.5 and usual and len(set(map(len, words))) > 2


def _is_word(piece: str) -> bool:
    if piece.isascii():
        return len(piece) > 1 and piece.replace("'", "").replace("-", "").isalpha()
    # With no spaces a piece is a whole sentence, which may hold digits and punctuation.
    return 2 * sum(map(is_letters, piece)) > len(piece)
