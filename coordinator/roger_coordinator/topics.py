"""What a commit can announce. An announcement is only a hint to read the database again."""

CHANNEL = "roger"
EVERYTHING = "*"

ANY = "any"  # never announced itself: it is watched to hear of every commit that announces something
BOARD = "board"  # a change that only people watch for
NAMES = "names"
LOG = "log"
CLAIMS = "claims"
PATH_CLAIMS = "path-claims"
WAITS = "waits"
TIMERS = "timers"  # something new is due at a set time
CREDENTIALS = "credentials"

_PAYLOAD_BYTES = 7900  # NOTIFY carries under 8,000


def mail(host: str) -> str:
    return f"mail:{host}"


def directives(host: str) -> str:
    return f"directives:{host}"


def daemons(host: str) -> str:
    return f"daemons:{host}"


def room(name: str) -> str:
    return f"room:{name}"


def session(session_id: str) -> str:
    """It has new mail, or something that it sent has moved on."""
    return f"session:{session_id}"


def sessions_in(changed: list[str]) -> list[str]:
    return [topic.removeprefix("session:") for topic in changed if topic.startswith("session:")]


def payload(signature: str, changed: set[str]) -> str:
    joined = " ".join(changed)
    return f"{signature} {joined if len(joined.encode()) <= _PAYLOAD_BYTES else EVERYTHING}"
