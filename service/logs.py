"""Logs as JSON lines on standard error. Neither keys nor row data are ever written."""

import logging
import traceback
from datetime import UTC, datetime
from typing import Any

import orjson

logger = logging.getLogger("perceptron")


def log_config(level: str) -> dict[str, Any]:
    """The `logging.config` dictionary of a server process."""
    return {
        "version": 1,
        "disable_existing_loggers": False,
        "formatters": {"json": {"()": f"{__name__}.JsonFormatter"}},
        "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
        "root": {"handlers": ["stderr"], "level": "WARNING"},
        "loggers": {
            "perceptron": {"level": level.upper()},
            "service": {"level": level.upper()},
            "uvicorn.error": {"level": level.upper()},
            # It quotes the bytes of malformed forms.
            "python_multipart": {"level": "CRITICAL"},
        },
    }


class JsonFormatter(logging.Formatter):
    """One object a record. Pass more of its keys as `extra={"fields": {...}}`."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "message": record.getMessage().encode(errors="replace").decode(),
            "logger": record.name,
            **getattr(record, "fields", {}),
        }
        if record.exc_info and record.exc_info[1]:
            line |= describe(record.exc_info[1])
        return orjson.dumps(line, default=str).decode()


def describe(error: BaseException) -> dict[str, Any]:
    """Where an exception came from, without its message, which may quote a cell."""
    frames = traceback.extract_tb(error.__traceback__)
    return {
        "exception": type(error).__name__,
        "traceback": [f"{frame.filename}:{frame.lineno} in {frame.name}" for frame in frames],
    }
