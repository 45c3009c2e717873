"""Starting, watching and stopping workers: harnesses that a daemon runs in tmux."""

from dataclasses import KW_ONLY, field
from typing import Annotated, Literal

from pydantic import Field

from roger_contract import limits
from roger_contract.models.fields import (
    Alias,
    Body,
    Flag,
    HostName,
    Many,
    MessageId,
    Problem,
    QueueName,
    Recipient,
    SessionId,
    Word,
)
from roger_contract.wire import invalid, request, response

Timeout = Annotated[float, Field(strict=True, ge=3, le=limits.HOUR)]
_SECONDS = 30  # less than a client waits for any answer, so that none has to allow for the default
_ALIAS_CHARS = 40


@request
class Spawn:
    profile: Word
    """One of the host's spawnProfiles. A person on that host may also name a harness, such as claude."""
    _: KW_ONLY
    alias: Alias
    """The worker's name. That of a dead worker resumes its role and its worktree."""
    count: Annotated[int, Field(strict=True, ge=1, le=limits.WORKERS_AT_ONCE)] | None = None
    """Start this many, called ALIAS-1 to ALIAS-N."""
    worktree: Flag = False
    """Give each a git worktree and a branch of its own."""
    queue: QueueName | None = None
    """Have each join this queue."""
    task: Body | None = None
    """Send each this task, once it is on the board."""
    host: HostName | None = None
    """Where to start them. The default is this host."""
    timeout: Timeout = _SECONDS
    """Seconds to wait for them. One that takes longer still gets its queue and its task."""
    arguments: Many[str] | None = None
    """For the harness. Only a person on the worker's host may give any."""
    environment: Many[str] | None = None
    """A person's variables, each as NAME=VALUE, in place of the daemon's. They never leave the host."""
    id: MessageId | None = None
    """Set by the daemon, so that it knows the request when that comes back from the coordinator."""

    def __post_init__(self) -> None:
        if len(self.aliases[-1]) > _ALIAS_CHARS:
            raise invalid(f"alias: with its number, it would be over {_ALIAS_CHARS} characters. Shorten it.", "alias")
        if self.task is not None and not self.task.strip():
            raise invalid("task: it is empty. Say what to do, or leave it out.", "task")

    @property
    def aliases(self) -> list[str]:
        return [f"{self.alias}-{number + 1}" for number in range(self.count)] if self.count else [self.alias]


@request
class AboutWorker:
    who: Recipient
    """The worker's alias or address."""
    _: KW_ONLY
    host: HostName | None = None
    """Its host. This is needed only for a worker on another host that is not on the board."""
    timeout: Timeout = _SECONDS
    """Seconds to wait for another host's answer."""


@response
class Worker:
    alias: str
    workspace: str
    host: str
    state: Literal["ready", "starting", "stuck", "exited", "stopped"]
    """`ready` is on the board, with its queue and its task. `stuck` needs a person."""
    why: str | None = None
    """What keeps it from being ready."""
    address: str | None = None
    folder: str
    branch: str | None = None
    """Set if it has a worktree."""
    attach: str | None = None
    """The command that shows its terminal, on its host."""
    task: str | None = None
    """The ID of its first task, once that has been sent."""
    screen: str | None = None
    """As plain text. `spawn` gives the last lines of a worker that is not ready."""
    kept: str | None = None
    """From `stop`: why its worktree and branch are still there."""


@response
class Workers:
    workers: list[Worker]


# What follows passes between a daemon and the coordinator.


@response
class WorkerRequest:
    """What somebody asks of a host. It has one of `spawn`, `peek` and `stop`."""

    id: str
    workspace: str
    """The asker's."""
    seconds: float
    """How much longer the asker waits."""
    spawn: Spawn | None = None
    peek: AboutWorker | None = None
    stop: AboutWorker | None = None


@response
class WorkerRequests:
    requests: list[WorkerRequest]


@request
class WorkerAnswer:
    id: MessageId
    _: KW_ONLY
    workers: Many[Worker] = field(default_factory=list)
    error: Problem | None = None


@request
class FirstTask:
    request: MessageId
    """The spawn that has the task's text."""
    session: SessionId
    id: MessageId
    """The ID that the task gets, so that asking twice sends one."""


@request
class StoppedWorker:
    session: SessionId
