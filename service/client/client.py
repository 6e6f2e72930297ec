"""The calls that take rows."""

import uuid
from collections.abc import Mapping
from typing import Any, NamedTuple, Self, cast

import httpx
from pydantic_core import from_json

from model_core.errors import Notice
from model_core.reports import CrossValidation
from service import schemas
from service.calls import REQUESTS
from service.client.bodies import Listener
from service.client.connection import Connection, Parsed
from service.client.errors import ApiError, ClientError, as_api_errors
from service.client.jobs import Jobs
from service.client.models import Models
from service.client.paths import query_of
from service.client.rows import rows_body
from service.monitoring.schemas import DriftAnswer, FeedbackAnswer
from service.records import JobKind


class CsvAnswer(NamedTuple):
    """Predictions as the bytes of a CSV file."""

    content: bytes
    version: int
    warnings: list[Notice]


class Client:
    """Calls the service at `url`, which may end in a path prefix. Threads can share one.

    `X` is an array, lists, records, a data frame, or a file: its path, its bytes or the open
    file. Keyword options are those of the endpoint, and `feature_names`.

    `timeout` bounds each silence of the server, in seconds. A training may take any time, since
    it is followed as a job. Other `settings` go to `httpx.Client`.
    """

    def __init__(
        self,
        url: str = "http://localhost:8000",
        api_key: str | None = None,
        *,
        timeout: float | None = 300,
        retries: int = 3,
        **settings: Any,
    ) -> None:
        self._connection = Connection(url, api_key, timeout, retries, **settings)
        self.models = Models(self._connection)
        self.jobs = Jobs(self._connection)

    def __repr__(self) -> str:
        return f"Client({self._connection.address!r})"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._connection.http.close()

    def train(
        self, X: Any = None, y: Any = None, *, progress: Listener | None = None, **options: Any
    ) -> schemas.TrainAnswer:
        """Make the next version of `model`. An interrupt cancels the training."""
        return cast(schemas.TrainAnswer, self._run("train", X, y, progress, options))

    def cross_validate(
        self, X: Any = None, y: Any = None, *, progress: Listener | None = None, **options: Any
    ) -> CrossValidation:
        """Measure what `train` would give, over `folds` folds. Nothing is saved."""
        return cast(CrossValidation, self._run("cross_validate", X, y, progress, options))

    def submit(
        self,
        kind: JobKind,
        X: Any = None,
        y: Any = None,
        *,
        idempotency_key: str | None = None,
        progress: Listener | None = None,
        **options: Any,
    ) -> schemas.JobAnswer:
        """Start a `train` or `cross_validate` job. The same key never starts a second one."""
        headers = {"Idempotency-Key": idempotency_key or uuid.uuid4().hex}
        response = self._post(kind, X, y, options | {"wait": False}, headers, progress)
        return self._connection.parse(schemas.JobAnswer, response)

    def predict(self, X: Any, **options: Any) -> schemas.PredictAnswer:
        """Each row's label, and with `probabilities=True` each class's probability."""
        return self._call(schemas.PredictAnswer, "predict", X, None, options)

    def predict_csv(self, X: Any, **options: Any) -> CsvAnswer:
        """`predict`, as a table that is safe to open in a spreadsheet."""
        response = self._post("predict", X, None, options, {"Accept": "text/csv"})
        if "perceptron-version" not in response.headers:
            raise self._connection.unexpected(response)
        warnings = [Notice(**each) for each in from_json(response.headers["perceptron-warnings"])]
        return CsvAnswer(response.content, int(response.headers["perceptron-version"]), warnings)

    def decision_function(self, X: Any, **options: Any) -> schemas.DecisionAnswer:
        """The scores that `predict` decides by."""
        return self._connection.parse(
            schemas.DecisionAnswer, self._post("decision_function", X, None, options)
        )

    def explain(self, X: Any, **options: Any) -> schemas.ExplainAnswer:
        """Each column's share of each row's score."""
        return self._call(schemas.ExplainAnswer, "explain", X, None, options)

    def evaluate(self, X: Any = None, y: Any = None, **options: Any) -> schemas.EvaluateAnswer:
        """Metrics against `y`, or against the target column of `X`."""
        return self._call(schemas.EvaluateAnswer, "evaluate", X, y, options)

    def compare(self, X: Any, y: Any = None, **options: Any) -> schemas.CompareAnswer:
        """The decisions that differ from `baseline`'s and, with labels, the paired metrics."""
        return self._call(schemas.CompareAnswer, "compare", X, y, options)

    def drift(self, X: Any, **options: Any) -> DriftAnswer:
        """How far each column of `X` lies from the training rows. It needs no labels."""
        return self._call(DriftAnswer, "drift", X, None, options)

    def feedback(self, X: Any, y: Any = None, **options: Any) -> FeedbackAnswer:
        """Label recorded decisions. `X` is a table of ids and labels, or the ids of `y`."""
        if y is not None and (getattr(X, "ndim", None) == 1 or hasattr(X, "to_list")):
            X = X.to_list() if hasattr(X, "to_list") else X.tolist()
        if y is not None and isinstance(X, list | tuple | range):
            X = [id if isinstance(id, list | tuple | Mapping) else [id] for id in X]
        return self._call(FeedbackAnswer, "feedback", X, y, options)

    def _run(
        self, kind: JobKind, X: Any, y: Any, progress: Listener | None, options: dict[str, Any]
    ) -> schemas.TrainAnswer | CrossValidation:
        if not options.get("wait", True):
            raise ClientError("invalid_option", "To start a job and not wait, call `submit`.")
        job = self.submit(kind, X, y, progress=progress, **options)
        try:
            return self.jobs.wait(job.id, progress=progress)
        except KeyboardInterrupt as interrupt:
            ended = self.jobs.cancel(job.id)
            made = f", and made version {ended.version}" if ended.version else ""
            interrupt.add_note(f"The job {job.id} ended as {ended.status}{made}.")
            raise
        except ClientError as error:
            error.add_note(f"The job's id is {job.id}.")
            raise

    def _call(self, answer: type[Parsed], call: str, X: Any, y: Any, options: Any) -> Parsed:
        return self._connection.parse(answer, self._post(call, X, y, options))

    def _post(
        self,
        call: str,
        X: Any,
        y: Any,
        options: dict[str, Any],
        headers: Mapping[str, str] | None = None,
        progress: Listener | None = None,
    ) -> httpx.Response:
        names = options.pop("feature_names", None)
        query = query_of(REQUESTS[call], **options)
        if y is not None and "target" in query:
            raise ApiError("invalid_option", "Both `y` and `target` are given. Drop one.")
        with as_api_errors():
            body = rows_body(X, y, names)
        body.progress = progress
        if body.target:
            query["target"] = body.target
        return self._connection.send("POST", f"/{call}", query, body, headers, repeatable=True)
