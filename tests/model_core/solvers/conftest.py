import pytest


@pytest.fixture(autouse=True)
def no_clipped_copies(monkeypatch):
    """Heavy tails must reach the solver as they are, since the peers see no other terms."""
    monkeypatch.setattr("model_core.training.wild_values._ordinary_ranges", lambda *_: [])
