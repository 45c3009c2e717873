"""Names the topics that a commit can announce. An announcement is only a hint to read the database again."""

CHANNEL = "roger"
EVERYTHING = "*"

ANY = "any"  # never announced itself: it is watched to hear of every commit that announces something
BOARD = "board"  # a change that only people watch for
NAMES = "names"
LOG = "log"
CLAIMS = "claims"
STREAMS = "streams"  # never announced: each host's stream watches it, so that they can be counted
WAITS = "waits"  # somebody has begun to wait, or is no longer there to answer
JOBS = "jobs"  # a waiting task may have become ready, or a member of a queue free
JOB_CLAIMS = "job-claims"  # as CLAIMS, for dispatch, which cares only while some task is waiting
TIMERS = "timers"  # something new is due at a set time
ATTENTION = "attention"  # the list of what needs some person has changed
ATTENTION_CAUSES = "attention-causes"  # it may have
CREDENTIALS = "credentials"
INDEX = "index"  # a search has found the index far behind

_PAYLOAD_BYTES = 7900  # NOTIFY carries under 8,000


def mail(host: str) -> str:
    return f"mail:{host}"


def directives(host: str) -> str:
    return f"directives:{host}"


def notifications(host: str) -> str:
    return f"notifications:{host}"


def daemons(host: str) -> str:
    return f"daemons:{host}"


def workspaces(host: str) -> str:
    """Name the topic for a host whose sessions may now be in other workspaces."""
    return f"workspaces:{host}"


def path_claims(workspace: str) -> str:
    return f"path-claims:{workspace}"


def worker_requests(host: str) -> str:
    return f"workers:{host}"


def worker_answer(request: str) -> str:
    return f"answer:{request}"


def room(name: str) -> str:
    return f"room:{name}"


def session(session_id: str) -> str:
    """Name the topic for a session that has new mail, or whose sent mail has moved on."""
    return f"session:{session_id}"


def payload(changed: set[str]) -> str:
    """Join topics into one NOTIFY's payload. If they do not fit, announce everything."""
    joined = " ".join(changed)
    return joined if len(joined.encode()) <= _PAYLOAD_BYTES else EVERYTHING
