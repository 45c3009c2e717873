"""The one error type, and the one table of codes, from SQL to the terminal.

Session commands import this on every run, so it needs nothing but builtins.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Each code, with the HTTP status that carries it.
CODES = {
    "validation_failed": 422,
    "oversized_content": 413,
    "version_mismatch": 400,  # the two sides have no protocol in common
    "unauthorized": 401,  # no credential, or not a current one
    "forbidden": 403,  # the session, task or claim is somebody else's
    "not_found": 404,
    "unknown_operation": 404,
    "unknown_session": 404,  # the caller is not registered; its host registers it and tries again
    "unknown_recipient": 404,
    "attachment_removed": 404,  # the message is kept, and its file no longer is
    "ambiguous_id": 409,
    "recipient_alias_changed": 409,
    "recipient_ended": 409,
    "alias_conflict": 409,
    "session_busy": 409,
    "claim_conflict": 409,
    "key_conflict": 409,  # an ID or idempotency key was used before, for other content
    "already_exists": 409,  # a room, a host, a credential, a file, a database or a running daemon
    "history_lost": 409,  # Postgres went back to an older state; the daemon sends again what it has forgotten
    "attachment_missing": 409,  # a message names a file that its sender has not uploaded
    "illegal_move": 409,
    "echo_suppressed": 409,
    "error_noise": 409,
    "inbox_full": 409,
    "rate_limited": 429,
    "internal": 500,
    "bad_config": 500,
    "unavailable": 503,
    "disk_full": 507,
}


class RogerError(Exception):
    """A failure with a stable code, and a message that names the cause and the next step."""

    def __init__(self, code: str, message: str, details: dict[str, Any] | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.details = details

    @property
    def status(self) -> int:
        return CODES.get(self.code, 500)

    @property
    def transient(self) -> bool:
        """Whether the same request may succeed later, and may even have been carried out."""
        if self.code == "version_mismatch":  # others can be upgraded while a client waits, but it cannot
            return self.upgrade != "client"
        return self.status >= 500

    @property
    def upgrade(self) -> str | None:
        """The side that is too old, if that is the cause: client, daemon or coordinator."""
        return (self.details or {}).get("upgrade")

    @property
    def retry_after(self) -> float:
        """The seconds that the other side has asked to wait before another try, or 0."""
        seconds = (self.details or {}).get("retryAfter")
        return seconds if isinstance(seconds, int | float) else 0

    def to_wire(self) -> dict[str, Any]:
        error = {"code": self.code, "message": self.message}
        return {"error": {**error, "details": self.details} if self.details else error}

    @classmethod
    def from_wire(cls, answer: dict[str, Any]) -> RogerError:
        error = answer["error"]
        return cls(error["code"], error["message"], error.get("details"))


class UnknownFeature(RogerError):
    """A request names an operation, a field or a value that this release lacks, and a later one may have."""
