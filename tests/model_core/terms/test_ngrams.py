"""The tokeniser and its TF-IDF values, against plain Python."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest

from model_core.terms import ngrams
from model_core.terms.vocabulary import Sample, Vocabulary


def plain_ngrams(text):
    padded = f" {text} "
    words = list(re.finditer(r"[abé0-9]+|[^ ]", padded))
    pairs = [padded[a.start() : b.end()] for a, b in pairwise(words)]
    shaped = re.sub("[0-9]", "0", padded)
    runs = {shaped[at : at + size] for at in range(len(shaped)) for size in (1, 2, 4)}
    return {("word", w) for w in [*(w[0] for w in words), *pairs]} | {("run", r) for r in runs}


def random_texts(count, seed):
    random = np.random.default_rng(seed)
    letters = list("aabé17  !好吃😀")
    texts = ("".join(random.choice(letters, random.integers(30))) for _ in range(count))
    return list(dict.fromkeys(" ".join(text.split()) for text in texts))


@pytest.mark.parametrize("chunk", [50, 2**15])
def test_the_values_are_tf_idf_of_the_shared_ngrams(monkeypatch, chunk):
    monkeypatch.setattr(ngrams, "_CHUNK_CHARACTERS", chunk)
    texts = random_texts(200, 0)
    vocabulary = Vocabulary.of(Sample(Counter(texts)), 10**6, np.inf)
    counts = Counter(gram for text in texts for gram in plain_ngrams(text))
    idf = {g: 1 + np.log((1 + len(texts)) / (1 + n)) for g, n in counts.items() if n > 1}
    assert len(vocabulary.hashes) == len(idf)

    later = ["", *random_texts(40, 1)]
    together = vocabulary.encode(later)
    for row, text in enumerate(later):
        expected = []
        for group in ("word", "run"):
            own = np.array([idf[g] for g in plain_ngrams(text) if g in idf and g[0] == group])
            expected += list(own / np.sqrt(own @ own + 32))
        alone, among = vocabulary.encode([text]), together.take(slice(row, row + 1))
        np.testing.assert_allclose(np.sort(alone.values), np.sort(expected), rtol=2e-3)
        assert alone.indices.tolist() == among.indices.tolist()
        assert alone.values.tolist() == among.values.tolist()


def test_hashes_stay_as_model_files_hold_them():
    hashes = ngrams.postings_of(["call 0800 好吃!"]).hashes
    assert (len(hashes), int(hashes.sum())) == (43, 1683461951371141)


def test_a_sample_is_the_same_however_the_rows_are_split(monkeypatch):
    monkeypatch.setattr("model_core.terms.vocabulary._SAMPLE_CHARACTERS", 500)
    texts = random_texts(300, 2) * 2
    whole = Sample(Counter(texts)).thinned()
    parts = [Sample(Counter(texts[start : start + 70])).thinned() for start in range(0, 600, 70)]
    assert sum(parts[1:], parts[0]).rows == whole.rows
    assert 5 < len(whole.rows) < 60


def test_past_the_room_in_a_row_runs_go_and_words_stay():
    sample = Sample(Counter(random_texts(200, 3)))
    full, lean = (Vocabulary.of(sample, 10**6, room) for room in (np.inf, 20))
    assert len(lean.encode(sample.texts).values) <= 20 * len(sample.texts)
    assert set(np.setdiff1d(full.hashes, lean.hashes) & 3) == {ngrams.RUN}
