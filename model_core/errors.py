"""What can go wrong, and what is worth a warning.

PerceptronError
├── InputError           bad rows or options
│   └── ModelFileError   a model file that cannot be opened
├── UnknownFormatError   a body in no format that is read
├── TooLargeError        input past a limit
└── UnavailableError     the Dask cluster, or a source's storage, is away
"""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

ErrorCode = Literal[
    "invalid_option",
    "invalid_json",
    "invalid_file",
    "ambiguous_file",
    "invalid_rows",
    "invalid_value",
    "ambiguous_value",
    "missing_target",
    "missing_column",
    "duplicate_column",
    "column_mismatch",
    "no_rows",
    "no_features",
    "invalid_labels",
    "unknown_labels",
    "one_class",
    "too_few_rows",
    "diverged",
    "invalid_source",
    "invalid_model_file",
    "newer_model_file",
    "not_exportable",
    "unknown_format",
    "too_many_bytes",
    "too_many_columns",
    "too_many_cells",
    "too_many_classes",
    "too_deep",
    "text_too_long",
    "cluster_unavailable",
    "source_unavailable",
]

NoticeCode = Literal[
    "lines_skipped",
    "charset_guessed",
    "column_left_out",
    "numbers_as_text",
    "missing_labels",
    "labels_respelled",
    "unknown_labels",
    "no_summary",
    "unseen_category",
    "unseen_missing",
    "unseen_label",
    "out_of_range",
    "small_class",
    "no_test_rows",
    "not_converged",
    "no_better_than_baseline",
    "overfit",
    "leaky_column",
    "wild_values",
    "copied_rows",
    "threshold_not_met",
    "training_rows",
    "schema_changed",
    "binned_metrics",
    "not_measured",
    "nearest_threshold",
    "policy_dropped",
    "rows_skipped",
    "worse_segment",
    "no_ranges",
]


class Notice(BaseModel):
    """A warning: the call worked, but there is something to know about its answer."""

    model_config = ConfigDict(frozen=True)

    code: NoticeCode = Field(description="Stable name of the warning.")
    message: str = Field(description="What happened, in plain words.")


class BadRow(BaseModel):
    """A row that cannot be scored, and its first fault."""

    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, defer_build=True)

    row: int
    """Counted from 1."""
    column: str | None
    """Null if the fault is the whole row's."""
    code: ErrorCode
    detail: str
    id: bool | int | float | str | None = None
    """The row's value in the id column, if there is one."""


class PerceptronWarning(UserWarning):
    """A `Notice` about rows that the library scored, as a Python warning."""

    def __init__(self, notice: Notice, errors: Sequence[BadRow] = ()) -> None:
        super().__init__(notice)
        self.code, self.detail = notice.code, notice.message
        self.errors = list(errors)
        """Of `rows_skipped`: those rows."""

    def __str__(self) -> str:
        return self.detail


class PerceptronError(Exception):
    """Carries a stable `code`, and a `detail` that names the cause, the place and the way out."""

    def __init__(self, code: ErrorCode, detail: str, errors: Sequence[BadRow] = ()) -> None:
        super().__init__(code, detail)
        self.code = code
        self.detail = detail
        self.errors = list(errors)
        """The first bad rows, where rows to be scored are refused for them."""

    def __str__(self) -> str:
        return self.detail


class InputError(PerceptronError, ValueError):
    """The rows or the options are wrong."""


class ModelFileError(InputError):
    """The file is not a whole model in a format that this release knows."""


class UnknownFormatError(PerceptronError, ValueError):
    """The bytes are in no table format that is read."""


class TooLargeError(PerceptronError, ValueError):
    """The input is past one of the `Limits`."""


class UnavailableError(PerceptronError):
    """Something that the work needs is away. The same call may work later."""
