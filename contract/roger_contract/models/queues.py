"""Queues, their jobs, and the list of who is doing what."""

from dataclasses import KW_ONLY
from datetime import datetime
from typing import Annotated

from pydantic import Field

from roger_contract import limits
from roger_contract.models.fields import Flag, MessageRef, Note, QueueName, Recipient, Workspace
from roger_contract.states import TaskState
from roger_contract.wire import request, response


@request
class InQueue:
    queue: QueueName
    """Its name, or NAME@WORKSPACE."""


@request
class Reassign:
    id: MessageRef
    """The task."""
    to: Recipient
    """An alias, an address, or a +queue."""
    _: KW_ONLY
    reason: Note | None = None
    """Why, for its present owner."""


@request
class TaskQuery:
    _: KW_ONLY
    all: Flag = False
    """Add the tasks that have ended, latest first."""
    workspace: Workspace | None = None
    """Only those whose sender, owner or queue is in this workspace."""
    limit: Annotated[int, Field(strict=True, ge=1, le=limits.LISTED_TASKS)] = 1000
    """The most tasks to return."""


@response
class Queue:
    queue: str
    """As it is sent to: +NAME@WORKSPACE."""
    members: list[str]
    """Each by a name that can be sent to."""
    free: int
    """How many of them could take a job now."""
    waiting: int
    running: int
    joined: bool | None = None
    """True if you are a member."""


@response
class Queues:
    queues: list[Queue]


@response
class ListedTask:
    id: str
    state: TaskState
    owner: str | None = None
    """Its address. A job has none while it is in its queue."""
    owner_name: str | None = None
    sender: str
    sender_name: str | None = None
    subject: str
    sent_at: datetime
    queue: str | None = None
    after: list[str] | None = None
    """The tasks that must be done first."""
    claims: list[str] | None = None
    why: str | None = None
    """Why it is waiting; or why it has ended, if that was not by its owner's answer."""
    progress: str | None = None
    deadline: datetime | None = None
    lost_attempts: int | None = None
    """How many of a job's owners have died or fallen silent."""

    def is_in(self, workspace: str) -> bool:
        return any(name.endswith(f"@{workspace}") for name in (self.queue, self.sender_name, self.owner_name) if name)


@response
class Tasks:
    tasks: list[ListedTask]
    """Those under way, then those that wait, oldest first."""
    more: bool = False
    """Whether the list was cut short."""


@response
class Prerequisite:
    """The result of a task that another has waited for."""

    id: str
    """The task's short ID."""
    result: str
    """The first line."""
    branch: str | None = None
    commit: str | None = None


@response
class EarlierWord:
    """What a former owner said of a task."""

    by: str
    said: str


@response
class Handover:
    """What the owner of a task that has waited, or changed hands, needs besides its text."""

    after: list[Prerequisite] | None = None
    earlier: list[EarlierWord] | None = None
    attempt: int | None = None
    """Set from the second."""
    rerun: bool | None = None
    """True if a restore of the database may have forgotten a run of it."""
    advice: str | None = None
