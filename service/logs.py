"""Logs as JSON lines on standard error. Neither keys nor row data are ever written."""

import asyncio
import contextlib
import logging
import sys
import traceback
from datetime import UTC, datetime
from typing import Any

import orjson

logger = logging.getLogger("perceptron")

# A pipe keeps a write of up to this size whole, so the lines of several workers never mix.
WHOLE_WRITE = 4096
FLUSH_SECONDS = 0.01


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


class RequestLog:
    """Logs requests through `logging`, whose handlers an outer app chooses."""

    def write(self, level: int, fields: dict[str, Any]) -> None:
        logger.log(level, "request", extra={"fields": fields})

    def flush(self) -> None:
        pass


class BatchedRequestLog(RequestLog):
    """The same lines, straight to standard error: `logging` costs more than a prediction does."""

    def __init__(self) -> None:
        self._pending: list[tuple[datetime, dict[str, Any]]] = []
        self._is_on = logger.isEnabledFor(logging.INFO)

    def write(self, level: int, fields: dict[str, Any]) -> None:
        if level > logging.INFO:
            super().write(level, fields)
        elif self._is_on:
            if not self._pending:
                asyncio.get_running_loop().call_later(FLUSH_SECONDS, self.flush)
            self._pending.append((datetime.now(UTC), fields))

    def flush(self) -> None:
        pending, self._pending = self._pending, []
        batch = bytearray()
        for moment, fields in pending:
            line = {"time": moment, "level": "info", "message": "request", **fields}
            text = orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)
            if len(batch) + len(text) > WHOLE_WRITE:
                _write(batch)
                batch.clear()
            batch += text
        _write(batch)


def _write(lines: bytearray) -> None:
    with contextlib.suppress(OSError, ValueError):  # A full or closed log stops nothing.
        sys.stderr.buffer.write(lines)
        sys.stderr.buffer.flush()
