"""What is sent, and the answer that it gets."""

from dataclasses import KW_ONLY
from datetime import datetime
from typing import Literal

from roger_contract.models.attachments import FilePaths, NewAttachments
from roger_contract.models.claims import Disk
from roger_contract.models.fields import (
    Body,
    ClaimKeys,
    Data,
    Dependencies,
    Flag,
    Key,
    MessageId,
    MessageRef,
    MessageType,
    Name,
    Recipient,
    Span,
    Subject,
    WaitSeconds,
)
from roger_contract.models.git import GitFacts
from roger_contract.states import Priority, State, TaskState
from roger_contract.wire import request, response


@request
class Content:
    """What a new message and a reply have in common."""

    _: KW_ONLY
    subject: Subject | None = None
    """A line for lists. The default is the start of the body."""
    type: MessageType | None = None
    """A free word. request, delegate and blocker make a task."""
    data: Data = None
    """Any JSON, for programs."""
    attach: FilePaths | None = None
    """Files to send along: up to 16, of up to 64 MiB each."""
    attachments: NewAttachments | None = None
    """Over HTTP, in place of `attach`: files that you have uploaded. The daemon fills this in."""
    priority: Priority | None = None
    """normal wakes an idle session, now also arrives between a busy one's tools, quiet wakes nobody."""
    expires_in: Span | None = None
    """Withdraw it if it has not been delivered after this many seconds."""
    task: Flag | None = None
    """It needs an answer: a result or a nack."""
    deadline: Span | None = None
    """Be told if the task is still open after this many seconds."""
    claims: ClaimKeys | None = None
    """Hand this claim over with the task."""
    key: Key | None = None
    """An idempotency key: sending again with it makes no second message."""
    id: MessageId | None = None
    """The message's ID, for a client that mints its own."""
    branch: Name | None = None
    """The branch that a task names. The daemon fills in yours."""
    commit: Name | None = None
    """The commit that a task names. The daemon fills in yours."""
    disk: Disk | None = None
    """What your disk says about the claims. The daemon fills this in."""


@request
class Send(Content):
    to: Recipient
    """An alias, alias@workspace, an address, @me, +queue, '#room', or everyone: '*', '*@workspace', '*@*'."""
    body: Body
    """The text, up to 64 KiB."""
    _: KW_ONLY
    await_recipient: WaitSeconds = 0
    """Seconds to wait for a recipient that is still starting."""
    after: Dependencies | None = None
    """Hold this task back until that one is done, and cancel it if that one ends otherwise. Up to 100."""


@request
class Reply(Content):
    re: MessageRef
    """The message that you answer."""
    body: Body = ""
    """The text, up to 64 KiB."""
    _: KW_ONLY
    move: Literal["ack", "progress", "result", "nack", "fail"] | None = None
    """For a task: ack accepts it, progress reports, result finishes it, nack declines it, fail says it did not work."""


@request
class Ping:
    to: Recipient
    """The session to wake."""


@response
class Refusal:
    to: str
    code: str
    message: str


@response
class Caution:
    """It was accepted, but its sender should know this."""

    code: str
    """held, mention_gated, mention_unknown, became_reaction, recipient_gone, inbox_full, unread, unjournalled,
    unpushed, no_members, no_addressee, several_owners, not_owner, still_open, answered, dependency_failed or
    version_mismatch."""
    message: str
    to: str | None = None


@response
class Task:
    state: TaskState
    owner: str | None = None
    """Absent while a job is in its queue."""
    owner_name: str | None = None
    """In a status: the owner's alias@workspace, as it is now or was when the task ended."""
    progress: str | None = None
    deadline: datetime | None = None
    queue: str | None = None
    """Set for a job."""
    git: GitFacts | None = None
    """In a status: what its result or failure was stamped with, unless `answer` has that."""


@response
class Sent:
    id: str
    state: State
    to: str | None = None
    sent: list[str] | None = None
    """For a broadcast or a post: who got a copy."""
    refused: list[Refusal] | None = None
    """For those: each addressee who did not, because of a limit or `allowBots`."""
    cautions: list[Caution] | None = None
    task: Task | None = None
    repeat: bool | None = None
    """True if this was accepted before, and nothing new was sent."""
    names: dict[str, str] | None = None
    """The alias@workspace for each address in `sent`, `refused`, `cautions` and `task`."""
