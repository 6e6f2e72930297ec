"""Makes a model's next version from another, with no training."""

from model_core.training.adjustment import adjust_model
from service.records import LIVE, Candidate, Earlier, ModelFile, Outcome, Reference
from service.schemas import AdjustRequest


def adjust_candidate(earlier: Earlier, reference: Reference, options: AdjustRequest) -> Outcome:
    """`reference` is what the caller called the `earlier` version."""
    model = adjust_model(earlier.model, options)
    follows = earlier.version if options.promote and reference == LIVE else None
    file = ModelFile.of(model)
    candidate = Candidate(file, options.promote, follows, known_rows=earlier.known_rows)
    return Outcome(model.report.model_dump(mode="json"), candidate)
