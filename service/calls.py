"""The options of each call that takes rows. Its path, method and command all have its name."""

from model_core.options import ReadOptions
from service import schemas
from service.monitoring.schemas import DriftRequest, FeedbackRequest

REQUESTS: dict[str, type[ReadOptions]] = {
    "train": schemas.TrainRequest,
    "predict": schemas.PredictRequest,
    "decision_function": schemas.ScoreRequest,
    "evaluate": schemas.EvaluateRequest,
    "cross_validate": schemas.CrossValidateRequest,
    "compare": schemas.CompareRequest,
    "explain": schemas.ExplainRequest,
    "drift": DriftRequest,
    "feedback": FeedbackRequest,
}
