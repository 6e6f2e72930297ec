from concurrent.futures import ThreadPoolExecutor

import pytest

from service.audit import UNKNOWN
from service.records import Candidate, Promotion
from tests.service.model_files import model_file

GOOD, USELESS, UNTESTED = ({"beats_baseline": value} for value in (True, False, None))


def test_only_a_useless_version_of_the_same_task_is_held_back(store):
    cases = [
        (None, USELESS, "auto", "newest"),
        (GOOD, USELESS, "auto", "no_better_than_baseline"),
        (GOOD, USELESS | {"target": None}, "auto", "no_better_than_baseline"),
        (GOOD, USELESS, True, "forced"),
        (GOOD, GOOD, False, "not_asked"),
        (GOOD, UNTESTED, "auto", "newest"),
        (USELESS, USELESS, "auto", "newest"),
        (UNTESTED, USELESS, "auto", "newest"),
        (GOOD, USELESS | {"target": "ham"}, "auto", "newest"),
        (GOOD, USELESS | {"classes": [0, 1]}, "auto", "newest"),
    ]
    for place, (live, new, promote, reason) in enumerate(cases):
        if live:
            store.models.add(f"m{place}", model_file(**live))
        added = store.models.add(f"m{place}", model_file(**new), promote=promote)
        assert added.promotion.reason == reason
        is_live = store.models.version(f"m{place}").version == added.version
        assert added.promoted == is_live == (reason in ("forced", "newest"))


@pytest.mark.parametrize("order", [(GOOD, USELESS, USELESS), (USELESS, USELESS, GOOD)])
def test_a_good_version_ends_up_live_whichever_is_saved_first(place, order):
    stores = [place.open() for _ in order]
    with ThreadPoolExecutor(3) as threads:
        list(threads.map(lambda one, kind: one.models.add("m", model_file(**kind)), stores, order))
    assert stores[0].models.version("m").beats_baseline


def test_a_win_counts_only_against_the_version_that_is_still_live(store):
    def saved(file):
        win = Promotion(reason="better", message="", baseline=1)
        candidate = Candidate(file, "if_better", verdict=win)
        return store.models.add_trained("m", candidate, UNKNOWN, 0)[1].reason

    store.models.add("m", model_file(**GOOD))
    assert saved(model_file(**USELESS)) == "no_better_than_baseline"
    assert [saved(model_file(**GOOD)) for _ in range(2)] == ["better", "not_compared"]
    assert store.models.version("m").version == 3


def test_a_version_that_went_on_untested_keeps_the_rating_of_its_base(store):
    store.models.add("m", model_file(**GOOD))
    store.models.add_trained("m", Candidate(model_file(**UNTESTED), follows=1), UNKNOWN, 0)
    assert not store.models.add("m", model_file(**USELESS)).promoted
