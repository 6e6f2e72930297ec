"""All that a model is, as plain data."""

from typing import Self

from pydantic import JsonValue, model_validator

from model_core.columns.schema import Schema
from model_core.model.distributions import Distributions
from model_core.model.effects_report import Effects
from model_core.model.layer import Layer
from model_core.model.profile import Profile
from model_core.model.score_counts import ScoreCounts
from model_core.saved_fields import Saved, require


class Contents(Saved):
    """All that a model file holds, but for its training's report."""

    columns: Schema
    layer: Layer
    profile: Profile
    given: dict[str, JsonValue]
    """The options of its training as they were given, and not as they were resolved."""
    distributions: Distributions | None = None
    """Formats 1 and 2 did not keep them."""
    score_counts: ScoreCounts | None = None
    """Only with two classes, and not in formats 1 and 2."""
    effects: Effects | None = None
    """Measured on training rows, where the model is not linear."""

    @model_validator(mode="after")
    def _agree(self) -> Self:
        encoding, classes = self.layer.encoding, len(self.columns.classes)
        require(encoding.fits(self.columns), "the terms are not of these columns")
        require(not (self.columns.sparse_width and self.columns.used), "sparse beside dense")
        require(classes == self.layer.classes == len(self.profile.counts), "classes differ")
        require(self.columns.positive == self.layer.positive, "the positive class differs")
        require(self.profile.fits(encoding), "the profile differs")
        summary = self.distributions
        require(not summary or summary.fits(self.columns, encoding), "the histograms differ")
        return self
