"""The log of a long-running command: one JSON object a line, or plain lines at a terminal.

An exception's text is never logged unless we wrote it. Postgres quotes the failing row in its DETAIL,
and pydantic its input, so either may hold a body. Its type and its stack are enough to find the fault.
"""

import asyncio
import json
import logging
import os
import re
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

from roger_contract.errors import RogerError
from roger_wilco.commands import terminal

log = logging.getLogger(__name__)

FORMAT, LEVEL = "ROGER_WILCO_LOG_FORMAT", "ROGER_WILCO_LOG_LEVEL"
# Only these follow the level. At debug, our libraries log whole events and headers.
_OURS = ("roger_contract", "roger_coordinator", "roger_hostd", "roger_ops", "roger_wilco")
_SECRETS = re.compile(r"(://[^/\s:@]*:)[^/\s]+(?=@)|(\bBearer |\bpassword=|\brw[a-z]?_(?=[\w.-]{32}))[^\s&]+")


def configure() -> None:
    style = _choice(FORMAT, ("json", "text"), "text" if os.isatty(2) else "json")
    level = _choice(LEVEL, ("debug", "info", "warning", "error"), "info")
    handler = logging.StreamHandler()
    handler.setFormatter(_Json() if style == "json" else _Text())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    for name in _OURS:
        logging.getLogger(name).setLevel(level.upper())
    # Each of these would otherwise print a text that we did not write.
    logging.raiseExceptions = False
    threading.excepthook = lambda hook: log.error("a thread failed", exc_info=hook.exc_value)
    sys.unraisablehook = lambda hook: log.error("a finaliser failed", exc_info=hook.exc_value)
    warnings.showwarning = lambda message, category, filename, lineno, file=None, line=None: log.warning(
        "%s at %s:%d", category.__name__, filename, lineno
    )


def on_loop_error(_loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Log an error of the event loop, without the results and arguments that asyncio's own handler would show."""
    log.error("%s", re.split(r"[(<\n]", context["message"])[0].strip(), exc_info=context.get("exception"))


def _choice(variable: str, allowed: tuple[str, ...], default: str) -> str:
    if (value := (os.environ.get(variable) or default).lower()) not in allowed:
        raise RogerError("bad_config", f"{variable} should be one of: {', '.join(allowed)}.")
    return value


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_entry(record))


class _Text(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = _entry(record)
        lines = ["{time} {level} {logger}: {message}".format_map(entry)]
        for error in entry.get("errors", ()):
            lines += [f"  {error['error']}", *(f"    {frame}" for frame in error["stack"])]
        return "\n".join(map(terminal.safe, lines))


def _entry(record: logging.LogRecord) -> dict[str, Any]:
    message, values = str(_harmless(record.msg)), record.args
    if values:
        message %= tuple(map(_harmless, values)) if isinstance(values, tuple) else values
    entry: dict[str, Any] = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        # uvicorn, for one, can put a whole traceback in the message.
        "message": _redacted(message.strip() if record.name.startswith(_OURS) else message.partition("\n")[0]),
    }
    if record.exc_info and record.exc_info[1]:
        entry["errors"] = [
            {"error": _redacted(_summary(error)), "stack": _stack(error)} for error in _chain(record.exc_info[1], set())
        ]
    return entry


def _redacted(text: str) -> str:
    return _SECRETS.sub(lambda found: f"{found[1] or found[2]}***", text)


def _harmless(value: object) -> object:
    return _summary(value) if isinstance(value, BaseException) else value


def _summary(error: BaseException) -> str:
    if isinstance(error, RogerError):
        return f"{error.code}: {error.message}" if error.transient else error.code  # a refusal may quote its request
    if isinstance(error, OSError) and error.strerror:
        return f"{type(error).__name__}: {error.strerror}"
    facts = (getattr(error, name, None) for name in ("sqlstate", "constraint_name", "sqlite_errorname"))
    return " ".join([type(error).__name__, *(fact for fact in facts if isinstance(fact, str))])


def _stack(error: BaseException) -> list[str]:
    frames = traceback.walk_tb(error.__traceback__)
    return [f"{frame.f_globals.get('__name__')}:{line} {frame.f_code.co_name}" for frame, line in frames]


def _chain(error: BaseException | None, seen: set[int]) -> Iterator[BaseException]:
    if error is None or id(error) in seen:
        return
    seen.add(id(error))
    yield error
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    for inner in (*members, error.__cause__ if error.__suppress_context__ else error.__context__):
        yield from _chain(inner, seen)
