"""How a daemon is doing."""

from roger_contract.models.fields import Problem
from roger_contract.wire import response


@response
class Backlog:
    session: str
    alias: str | None = None
    pending: int
    oldest: float | None = None
    """The age of the oldest that is not quiet."""
    should_wake: bool
    """Its harness runs, and says that it is idle."""
    doorbell_obstacle: str | None = None
    """What keeps its doorbell from ringing."""


@response
class Health:
    version: str
    protocol: int
    oldest_protocol: int
    pid: int
    online: bool
    problem: Problem | None = None
    clone: str | None = None
    """Set while another daemon uses this host's credential."""
    sessions: int
    runtimes: int
    queued: int
    oldest_queued: float | None = None
    backlogs: list[Backlog]
