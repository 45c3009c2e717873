"""What needs a person, and the notifications that tell them of it."""

from dataclasses import KW_ONLY
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from roger_contract import limits
from roger_contract.models.fields import ONE_OR_MORE, Flag, MessageId, MessageRef
from roger_contract.models.sessions import Guard
from roger_contract.wire import invalid, request, response

NeedKind = Literal["task", "prompt", "owner_gone", "stall", "failed_job", "held", "dead_letter", "message"]
# The first four are moves of `reply`. The others are operations.
Action = Literal[
    "ack",
    "result",
    "fail",
    "nack",
    "reply",
    "mark_read",
    "nudge",
    "reassign",
    "cancel",
    "retry",
    "guard_release",
    "dismiss",
]


@response
class Need:
    """One entry in the list of what needs a person."""

    id: str
    """Stays the same while its cause lasts. `dismiss` takes it."""
    kind: NeedKind
    who: str
    """The session that it is about, by a name that can be sent to."""
    address: str
    """That session's address."""
    what: str
    """Follows `who` in a sentence. It holds names, and nothing else that an agent wrote."""
    since: datetime
    message_id: str | None = None
    """The message, task or job that it is about."""
    subject: str | None = None
    """That message's subject, which may be the start of its body."""
    guard: Guard | None = None
    """For `held`."""
    actions: list[Action]
    """What can be done about it, the likeliest first."""
    advice: str
    """How to deal with it from a terminal."""


@request
class Dismiss:
    ids: Annotated[list[MessageRef], Field(max_length=limits.PAGE_ITEMS), ONE_OR_MORE] | None = None
    """Entries, by the IDs that `check` shows."""
    _: KW_ONLY
    all: Flag = False
    """Every entry but your open tasks."""

    def __post_init__(self) -> None:
        if self.all == bool(self.ids):
            raise invalid("Name the entries to dismiss, or else give --all.")


@response
class Dismissed:
    dismissed: list[str]


@request
class MarkRead:
    ids: Annotated[list[MessageId], Field(min_length=1, max_length=limits.PAGE_ITEMS), ONE_OR_MORE]
    """The whole IDs of messages that you have been shown. Any but your unread mail is passed over."""
