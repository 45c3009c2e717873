"""What needs a person, and the notifications that tell them of it."""

from dataclasses import KW_ONLY, field
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from roger_contract import limits
from roger_contract.models.fields import ONE_OR_MORE, Flag, Many, MessageId, MessageRef, Note, UserName, Word
from roger_contract.models.sessions import Guard
from roger_contract.wire import invalid, request, response

NeedKind = Literal[
    "task", "prompt", "owner_gone", "stall", "deadline", "failed_job", "held", "dead_letter", "refused", "message"
]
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
    """The session that it is about, as alias@workspace."""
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


@request
class Channel:
    """One of a host's two ways to notify its user."""

    user: UserName
    kind: Literal["desktop", "command"]
    name: Word | None = None
    """Hosts that give the same name share the work, so each entry is shown once. Without one, the host has none."""


@request
class TakeNotifications(Channel):
    _: KW_ONLY
    insist: Flag = False
    """Take them although the person has used another host more recently, which has had its chance."""


@response
class Notifications:
    """The entries that a channel has not shown yet. No other host or replica gets them for a minute."""

    ids: list[str] = field(default_factory=list)
    needs: list[Need] = field(default_factory=list)
    """The first few of them."""
    envelope: str | None = None
    """For a command, which gets one entry at a time: its standard input."""
    again_in: float | None = None
    """Seconds after which to ask again, with no further hint."""


@request
class Notified(Channel):
    _: KW_ONLY
    shown: Many[Word] = field(default_factory=list)
    failure: Note | None = None


@response
class ChannelState:
    kind: str
    """desktop, command, or the name of an outside service. Never its URL."""
    host: str | None = None
    """Absent for an outside service, which the coordinator notifies."""
    failure: str | None = None
    """Why the last attempt failed, if it did."""
    failed_at: datetime | None = None
