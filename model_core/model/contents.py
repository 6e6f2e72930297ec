"""All that a model is, as plain data."""

from typing import Self

from pydantic import model_validator

from model_core.columns.schema import Schema
from model_core.model.layer import Layer
from model_core.model.profile import Profile
from model_core.reports import Report
from model_core.saved_fields import Saved, require


class Contents(Saved):
    """All that a model file holds."""

    columns: Schema
    layer: Layer
    profile: Profile
    report: Report

    @model_validator(mode="after")
    def _agree(self) -> Self:
        encoding, classes = self.layer.encoding, len(self.report.classes)
        require(len(self.columns.numeric) == encoding.columns, "numeric columns differ")
        require(len(self.columns.categorical) == len(encoding.vocabularies), "categories differ")
        require(classes == self.layer.classes, "classes differ")
        require(self.profile.means.shape == (classes, encoding.width), "the profile differs")
        require(self.profile.spreads.shape == (classes, encoding.dense), "the profile differs")
        return self
