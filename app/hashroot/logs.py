"""Logs: JSON lines for collectors, plain lines for a terminal."""

import json
import logging
import os
import sys
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from hashroot.redaction import without_keys

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)

FORMAT_VARIABLE = "HASHROOT_LOG_FORMAT"

_encode = json.JSONEncoder(default=str).encode


def _fields(record: logging.LogRecord) -> dict[str, object]:
    """What a caller passed as `extra={"fields": ...}`, and the request that is being handled."""
    current = request_id.get()
    return {**({"request_id": current} if current else {}), **getattr(record, "fields", {})}


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": without_keys(record.getMessage()),
            **_fields(record),
        }
        if record.exc_info:
            entry["exception"] = without_keys(self.formatException(record.exc_info))
        return _encode(entry)


class _TextFormatter(logging.Formatter):
    def formatException(self, ei: Any) -> str:  # noqa: N802
        return without_keys(super().formatException(ei))

    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        fields = (f"{name}={value}" for name, value in _fields(record).items())
        words = [without_keys(record.message), *fields]
        # Escaped, so that nothing from a request can forge a line or drive the terminal.
        line = " ".join(words).encode("unicode_escape").decode()
        return f"{self.formatTime(record, '%H:%M:%S')} {record.levelname.lower():<7} {line}"


def configure_logging() -> None:
    wanted = os.environ.get(FORMAT_VARIABLE, "").lower()
    as_text = wanted == "text" or (wanted != "json" and sys.stderr.isatty())
    # No line shows these, and finding them is most of a line's cost (see the logging HOWTO).
    logging._srcfile = None
    logging.logThreads = logging.logMultiprocessing = False
    handler = logging.StreamHandler()
    handler.setFormatter(_TextFormatter() if as_text else _JsonFormatter())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("hashroot").setLevel(logging.INFO)
