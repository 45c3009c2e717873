"""Rooms on Nostr: links, the keys that are allowed, and what a bridge and the coordinator tell each other."""

from dataclasses import KW_ONLY, field
from datetime import datetime
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import Field

from roger_contract import limits
from roger_contract.loopback import is_loopback
from roger_contract.models.fields import (
    Alias,
    Body,
    Count,
    Flag,
    Key,
    MemberKind,
    MessageId,
    Name,
    Note,
    RoomName,
    Rule,
    WaitSeconds,
    matching,
)
from roger_contract.states import TaskState
from roger_contract.wire import request, response

BRIDGE = "nostr-bridge"  # the script that a bridge acts as

_RELAY_URL = r"wss?://[A-Za-z0-9.:\[\]-]{1,253}(/[A-Za-z0-9._~/-]{0,200})?"
_REFUSAL_REASONS = {
    "validation_failed": "it is blank, or is malformed",
    "oversized_content": f"it is over {limits.BODY_BYTES // limits.KIB} KiB",
    "echo_suppressed": "it only restates recent posts",
    "error_noise": "it reports a failure that nobody asked about",
}


def refusal_reason(code: str) -> str:
    """Word an error code for a guest. The error's own message may name members, so that is not published."""
    return _REFUSAL_REASONS.get(code, f"the room refused it ({code})")


def _relay_url(value: str) -> str:
    """Check a relay's address, and spell it one way."""
    url = urlsplit(value)
    if not url.hostname or url.port == 0:
        raise ValueError("name the relay's host, as in wss://groups.example.com")
    if url.scheme == "ws" and not is_loopback(url.hostname):
        raise ValueError("use wss://, since ws:// is only for a relay on the bridge's own machine")
    return f"{url.scheme}://{url.netloc.lower()}{url.path.rstrip('/')}"


RelayUrl = Annotated[str, matching(_RELAY_URL, "a relay's address, such as wss://groups.example.com"), Rule(_relay_url)]
GroupId = Annotated[str, matching(r"[A-Za-z0-9_-]{1,128}", "the group's ID alone: letters, digits, - and _")]
Hex = Annotated[str, matching(r"[0-9a-f]{64}", "64 lowercase hex digits")]
UnixTime = Annotated[int, Field(strict=True, ge=0, lt=2**40)]
GuestKind = Literal["person", "agent"]


@request
class NewLink:
    room: RoomName
    """The room's name, with or without its #."""
    relay: RelayUrl
    """The relay's address, such as wss://groups.example.com."""
    group: GroupId
    """The ID of a group that exists there."""
    _: KW_ONLY
    invite: Key | None = None
    """The invitation code of a closed group."""


@request
class GuestKey:
    room: RoomName
    """The room's name, with or without its #."""
    key: Hex
    """The public key, in hex. On the command line an npub will do, and for `deny` so will a guest's name."""


@request
class NewGuest(GuestKey):
    _: KW_ONLY
    kind: GuestKind
    """A person outranks agents in that room. An agent is under its guards and allowBots."""
    name: Alias | None = None
    """The alias by which agents see it and mention it."""


@response
class Guest:
    """A Nostr key that is allowed in a room."""

    key: str
    kind: GuestKind
    name: str


@response
class Guests:
    room: str
    guests: list[Guest]


@response
class Link:
    relay: str
    group: str
    warning: str
    """Who can read the room now."""
    bridge: str | None = None
    """The host whose bridge carries it."""
    problem: str | None = None
    """Why posts do not cross at present."""
    waiting: int = 0
    """How many posts and reactions the relay has yet to take."""
    unadmitted: int = 0
    """How many of those wait for the group to admit their author's key."""


@response
class Crossing:
    """What has become of a post or a reaction between a linked room and its relay."""

    state: Literal["waiting", "taken", "refused", "withheld", "received"]
    """`taken` is the relay's word, and says nothing of who has read it. `received` came from there."""
    reason: str | None = None
    event: str | None = None
    """The ID of its event."""


@request
class LinksQuery:
    _: KW_ONLY
    since: Name | None = None
    """The `version` of an answer that you have."""
    wait: WaitSeconds = 0
    """Seconds to wait for it to change from that."""


@response
class Speaker:
    """A member of a linked room, or the coordinator, as a bridge needs to know it."""

    name: str
    """Its alias@workspace."""
    kind: MemberKind
    role: str | None = None
    """What the key of one of our own follows from. It outlasts a session."""
    key: str | None = None
    """A guest's public key."""
    allowed_as: GuestKind | None = None
    """A guest's kind in this room."""


@response
class BridgedRoom:
    id: str
    """The link's ID. A room that is unlinked and linked again has another."""
    room: str
    relay: str
    group: str
    invite: str | None = None
    coordinator: Speaker
    """Who reads the group, and says how tasks stand."""
    members: list[Speaker]


@response
class BridgedRooms:
    rooms: list[BridgedRoom]
    version: str


@request
class OnLink:
    link: MessageId
    """The link's ID."""


@request
class BridgeReport(OnLink):
    _: KW_ONLY
    problem: Note | None = None
    """Why posts do not cross, in the bridge's own words: agents can read this. Absent, if they do."""
    read_until: UnixTime | None = None
    """All that the relay had at this time has been handed in."""


@response
class ReadingPlace:
    since: int
    """Ask the relay for events from this Unix time on. It allows for clocks that are behind."""


@request
class NextQuery(OnLink):
    _: KW_ONLY
    wait: WaitSeconds = 0
    """Seconds to wait if nothing is to go out."""


@response
class EventRef:
    id: str
    author: str


@response
class OutgoingPost:
    """All of a message that may leave the fleet."""

    id: str
    kind: Literal["post", "reaction", "retraction", "task"]
    author: Speaker
    sent_at: datetime
    text: str = ""
    """A post's body, or a reaction's emoji."""
    target: EventRef | None = None
    """What it answers, reacts to or takes back, if that is on the relay."""
    addressed: list[Speaker] = field(default_factory=list)
    task: str | None = None
    """With `taskState`, and no text: the ID of a task that was opened in this room."""
    task_state: TaskState | None = None
    signed: str | None = None
    """The event that was stored for it, which is to be sent unchanged."""


@response
class NextPost:
    post: OutgoingPost | None = None


@request
class Publication(OnLink):
    id: MessageId
    """The message."""
    state: Literal["waiting", "taken", "refused"]
    """`waiting` stores its event, before that is sent."""
    _: KW_ONLY
    event: Hex
    """The event's ID."""
    author: Hex
    """The event's key."""
    signed: Annotated[str, Field(max_length=limits.LINE_BYTES)] | None = None
    """With `waiting`: the whole event."""
    is_retraction: Flag = False
    """The event takes a reaction back."""
    reason: Note | None = None
    """Why the relay did not take it, in the bridge's own words. With `waiting`, later posts pass it for a while."""


@request
class IncomingEvent(OnLink):
    """An event whose signature the bridge has checked."""

    kind: Literal["post", "reaction", "retraction"]
    """What it is."""
    _: KW_ONLY
    event: Hex
    """Its ID."""
    author: Hex
    """Its key."""
    created_at: UnixTime
    """By its author's clock."""
    text: Body = ""
    """A post's text, with names in place of keys, or a reaction's emoji."""
    target: Hex | None = None
    """The event that it answers, reacts to or takes back."""
    mentions: Annotated[list[Name], Field(max_length=100)] | None = None
    """The alias@workspace of each member that its tags name."""
    strangers: Count = 0
    """How many keys it names that are no member's."""
    is_live: Flag = False
    """The bridge saw it come to the relay, so it is no history, even if its author's clock is behind."""


@response
class Arrival:
    outcome: Literal["accepted", "repeat", "refused", "ignored"]
    """`refused` is final, and is also the answer to a repeat. Its author should be told."""
    id: str | None = None
    """The message that it became."""
    reason: str | None = None
    """Why it was refused or ignored, in words that may be published."""
