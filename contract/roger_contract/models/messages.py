"""A message as its recipient sees it, and the requests that list messages."""

from dataclasses import KW_ONLY, field
from datetime import datetime
from typing import Any

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_contract.models.attachments import Attachment
from roger_contract.models.claims import ClaimEvent
from roger_contract.models.fields import (
    Count,
    Flag,
    MaybeOffline,
    MemberKind,
    MessageRef,
    MessageType,
    Moment,
    PageSize,
    Recipient,
    WaitSeconds,
    Workspace,
)
from roger_contract.models.git import GitFacts
from roger_contract.models.queues import Handover
from roger_contract.states import Move, Priority, Signal, State, TaskState
from roger_contract.wire import request, response


@request
class About:
    id: MessageRef
    """A message's ID, or its short ID."""


@request
class InboxQuery:
    _: KW_ONLY
    after: Count = 0
    """Continue from the `next` of an earlier page."""
    limit: PageSize = 50
    """The most messages to return, oldest first."""
    pending: Flag = False
    """Only what is not delivered yet."""


@request
class ThreadQuery(About):
    _: KW_ONLY
    after: Count = 0
    """Continue from the `next` of an earlier page."""
    limit: PageSize = 200
    """The most messages to return, oldest first."""


@request
class LogQuery:
    _: KW_ONLY
    sender: Recipient | None = None
    """Only from this session."""
    to: Recipient | None = None
    """Only to this session."""
    type: MessageType | None = None
    """Only of this type."""
    state: State | None = None
    """Only with a delivery in this state."""
    workspace: Workspace | None = None
    """Only from or to this workspace."""
    since: Moment | None = None
    """Start at this time: 10m, 2h, 3d, yesterday, monday, 14:30, 2026-03-01, '2026-03-01 14:30'."""
    with_claims: Flag = False
    """Add claims' comings and goings. The command does, but for --json, --to, --type and --state."""
    after: Count | None = None
    """Continue from the `next` of an earlier page. The default is the latest page."""
    limit: PageSize = 50
    """The most messages to return."""
    wait: WaitSeconds = 0
    """Seconds to wait if there is nothing to return."""


@response
class Terms:
    """What an envelope says of its task."""

    owner: str | None = None
    """Set in a room, where others see it too."""
    branch: str | None = None
    commit: str | None = None
    pushed: bool | None = None
    """False if the commit was known not to be pushed, and otherwise absent."""
    deadline: datetime | None = None
    claims: list[str] | None = None
    queue: str | None = None
    """The queue that it was sent to."""


@response
class Envelope:
    """A delivery as its recipient sees it. The keys stand in this order."""

    id: str
    to: str
    """The recipient's address."""
    priority: Priority = "normal"
    signal: Signal | None = None
    """For a post: whether it addresses the recipient, nobody, or somebody else."""
    handover: Handover | None = None
    sender: str
    """The sender's address."""
    sent_at: datetime
    room: str | None = None
    type: str | None = None
    re: str | None = None
    """The ID of the message that it answers."""
    thread: str | None = None
    """The ID of the thread's first message."""
    move: Move | None = None
    expires_at: datetime | None = None
    from_address: str
    """The sender's alias@workspace, when it was sent."""
    from_kind: MemberKind
    outranks_agents: bool | None = None
    """True if a person wrote it, or a guest who is allowed as one."""
    broadcast_address: str | None = None
    task: Terms | None = None
    """Set, even if empty, when it needs an answer."""
    git: GitFacts | None = None
    """For a result or a failure that was sent from a checkout."""
    subject: str | None = None
    body: str
    data: Any = None
    attachments: list[Attachment] | None = None


@response
class Part:
    """A run of an envelope that is too long to be shown whole."""

    id: str
    offset: int
    """Where `text` starts, in bytes of UTF-8."""
    total: int
    """The envelope's length, in bytes."""
    text: str


@response
class Flow:
    """A task's move, as a room with `taskFlows` shows it. It holds none of anybody's words."""

    task: str
    """The task's ID."""
    state: TaskState
    """The state that the move led to. Each report of progress is `accepted`."""
    owner_name: str | None = None
    """The owner's alias@workspace at the time. Absent while a job is in its queue."""
    opened_here: bool = False
    """True if the task is a post of this room, and false if a post only named it."""


@response
class Message(Envelope):
    """An envelope's fields, and what has become of it."""

    subject: str = field()  # always there, unlike an envelope's
    to_name: str | None = None
    """The recipient's alias@workspace, when it was sent."""
    reactions: dict[str, list[str]] | None = None
    state: State
    task_state: TaskState | None = None
    flow: Flow | None = None
    """Set only on the coordinator's line about a task, in a room. No sender can set it."""
    held_from: list[str] | None = None
    """For a post: the alias@workspace of each member from whom a guard still holds it."""
    envelope: str | None = None
    """The exact line. Lists leave it out."""

    def attachment(self, name: str) -> Attachment:
        """Return the attachment of this name."""
        by_name = {attachment.name: attachment for attachment in self.attachments or ()}
        if name not in by_name:
            others = ", ".join(map(repr, by_name)) or "none"
            raise RogerError("not_found", f"{ids.short(self.id)} has no attachment {name!r}. It has {others}.")
        return by_name[name]


@response
class Messages(MaybeOffline):
    messages: list[Message]
    next: int | None = None
    """Pass this as `after` for what follows."""
    claims: list[ClaimEvent] | None = None
    """From `log` with `withClaims`: what happened to claims over the same stretch, oldest first."""
