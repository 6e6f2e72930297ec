"""`predict --source`: files of any size, scored here a part at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from model_core.artifact import loads
from model_core.errors import BadRow, InputError, Notice
from model_core.reports import Progress
from model_core.sources import require_extra
from model_core.tables.bad_rows import skip_notice
from service import answers
from service.cli.admin import settings_of
from service.cli.call import Call
from service.cli.output import Output, with_line_feeds
from service.cli.places import open_backend
from service.cli.progress import progress_bar
from service.cli.streams import Json, warn
from service.cli.tables import scored_columns
from service.csv_answer import predictions_csv
from service.records import Loaded
from service.schemas import PredictRequest


def predict_source(call: Call, source: str, output: Output) -> None:
    """With a server, only the model comes from there."""
    require_extra("sources", "fsspec")
    from model_core.sources.scoring import score_shards
    from model_core.sources.shards import find_shards

    if output.format == "json":
        detail = "One JSON document cannot be streamed. End --output in .jsonl, .csv or .parquet."
        raise InputError("invalid_option", detail)
    options, settings = PredictRequest.parse(call.options), settings_of(call.store)
    if options.record:
        raise InputError("invalid_option", "--record is for a FILE, and not for --source.")
    with open_backend(call) as backend:
        version = backend.number(options.model, options.version)
        file = backend.models.download(options.model, version)
    loaded = Loaded(options.model, version, loads(file, settings.limits))
    shards = find_shards(source, settings.data_root or ".", options, settings.limits)
    output.check_apart(Path(piece.top + piece.name) for shard in shards for piece in shard.pieces)
    remarks = _Remarks()

    def parts() -> Iterator[Json]:
        with progress_bar("scoring") as progress:
            for scored, done in score_shards(loaded.model, shards, options, settings.limits):
                remarks.add(scored.warnings, scored.errors or ())
                yield answers.predict(loaded, scored, options)[0]
                progress(Progress(stage="scoring", fraction=done))

    if output.format == "csv":
        numbered = enumerate(parts())
        tables = (predictions_csv(each, loaded.model, options, at == 0) for at, each in numbered)
        output.write_parts(map(with_line_feeds, tables))
    else:
        report = loaded.model.report
        output.write_tables(scored_columns(each, report, call.options) for each in parts())
    warn(answers.plain_warnings(list(remarks.notices.values())))


class _Remarks:
    """The first warning of each code, with the skipped rows of all the parts counted."""

    def __init__(self) -> None:
        self.notices: dict[str, Notice] = {}
        self._first: BadRow | None = None
        self._skipped = 0

    def add(self, notices: Sequence[Notice], errors: Sequence[BadRow]) -> None:
        for notice in notices:
            self.notices.setdefault(notice.code, notice)
        if errors:
            self._first, self._skipped = self._first or errors[0], self._skipped + len(errors)
            self.notices["rows_skipped"] = skip_notice(self._first, self._skipped)
