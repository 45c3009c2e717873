"""Rooms, their history and reactions, and lifting or setting guards."""

from dataclasses import KW_ONLY
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from roger_contract.models.fields import (
    Count,
    Emoji,
    Flag,
    MessageRef,
    Note,
    PageSize,
    Recipient,
    RoomName,
    WaitSeconds,
)
from roger_contract.models.messages import Messages
from roger_contract.models.nostr import Guest, Link
from roger_contract.models.sessions import Guard, Session
from roger_contract.wire import request, response

AllowBots = Literal["mentions", "all", "off"]


@request
class InRoom:
    room: RoomName
    """The room's name, with or without its #."""


@request
class RoomChange(InRoom):
    _: KW_ONLY
    topic: Note | None = None
    """What the room is for."""
    allow_bots: AllowBots | None = None
    """Which agents' posts reach other agents: those that address them, all, or none."""
    echo_suppression: Flag | None = None
    """Refuse an agent's post that only restates recent ones, and turn a bare acknowledgement into a reaction."""
    commitment_guard: Flag | None = None
    """Remind an agent that promises work, and neither reports it nor refers to a task."""
    task_flows: Flag | None = None
    """Show the progress and the end of each task that is referred to here."""


@request
class HistoryQuery(InRoom):
    _: KW_ONLY
    before: Count | None = None
    """Go back from the `earlier` of another page. The default is the latest page."""
    after: Count | None = None
    """Go on from the `next` of another page. New reactions then come as messages too."""
    limit: PageSize = 50
    """The most posts to return."""
    wait: WaitSeconds = 0
    """Seconds to wait if there is nothing to return."""


@request
class React:
    id: MessageRef
    """The post."""
    emoji: Emoji = "👍"
    """The default is a thumbs-up."""
    _: KW_ONLY
    remove: Flag = False
    """Take it back."""


@request
class GuardRelease:
    who: Recipient
    """A session, or a #room."""
    _: KW_ONLY
    other: Recipient | None = None
    """Only what is held between that session and this one."""
    room: RoomName | None = None
    """With other: what is held between the two in this room, and not their direct mail."""
    guard: Literal["pair", "loop", "wakes"] | None = None
    """Only this guard."""


@request
class WakeCap:
    who: Recipient
    """The session."""
    per_hour: Annotated[int, Field(strict=True, ge=0, le=1_000_000)] | None = None
    """How often other agents may wake it. Without this, the cap is removed."""


@response
class RoomSettings:
    allow_bots: AllowBots = "mentions"
    echo_suppression: bool = False
    commitment_guard: bool = False
    task_flows: bool = False


@response
class Room:
    room: str
    topic: str | None = None
    settings: RoomSettings
    member_count: int
    joined: bool
    last_post_at: datetime | None = None
    link: Link | None = None
    """Set if it is linked to a group on a Nostr relay."""


@response
class Rooms:
    rooms: list[Room]


@response
class Members(Room):
    members: list[Session]
    guests: list[Guest] | None = None
    """The Nostr keys that are allowed here."""


@response
class History(Messages):
    earlier: int | None = None
    """Pass this as `before` for older posts."""


@response
class Reactions:
    id: str
    reactions: dict[str, list[str]]
    """For each emoji, who gave it."""


@response
class Lifted:
    lifted: list[Guard]
    released: int
    """How many held deliveries went on."""
