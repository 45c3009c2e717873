"""The names that route: addresses, aliases, broadcasts, rooms and queues."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from roger_contract.errors import RogerError

NAMESPACE = r"[a-z0-9][a-z0-9_-]{0,39}"
SESSION = r"[A-Za-z0-9][A-Za-z0-9._-]{0,127}"
ALIAS = r"\w[\w.-]{0,39}"
WORKSPACE = r"\w[\w.-]{0,63}"
ROOM = r"\w[\w.-]{0,63}"
QUEUE = r"\w[\w.-]{0,63}"
HOST = r"[A-Za-z0-9][A-Za-z0-9._-]{0,62}"

DEFAULT_SCRIPT = "script"  # whom a caller with no identity acts as
COORDINATOR = "roger"  # the session and the alias that notices come from
ME = "me"
EVERY = "*"
GUEST_WORKSPACE = "nostr"
GUEST_HOST = "nostr.guests"  # no machine: their sessions need a host, and no daemon may act for them

_LONGEST_FOLDED = 512

_ANY_CASE_NAMESPACE = NAMESPACE.replace("a-z", "A-Za-z")
_ADDRESS = re.compile(rf"({_ANY_CASE_NAMESPACE}):({SESSION})")
_NAME = re.compile(rf"@?({ALIAS}|\*)(?:@({WORKSPACE}|\*))?")
_QUEUE = re.compile(rf"\+({QUEUE})(?:@({WORKSPACE}))?")
# All that `parse` takes, for schemas.
RECIPIENT = (
    rf"#{ROOM}|{_ANY_CASE_NAMESPACE}:{SESSION}|@?{ALIAS}(@{WORKSPACE})?|@?\*(@({WORKSPACE}|\*))?"
    rf"|\+{QUEUE}(@{WORKSPACE})?"
)


class Address(NamedTuple):
    namespace: str
    session: str


class Alias(NamedTuple):
    name: str
    workspace: str | None


class Broadcast(NamedTuple):
    workspace: str | None


class Room(NamedTuple):
    name: str


class Queue(NamedTuple):
    name: str
    workspace: str | None

    def __str__(self) -> str:
        return f"+{self.name}@{self.workspace}"


@lru_cache(maxsize=256)  # a batch names the same few recipients, and each is parsed to check it and again to route it
def parse(text: str) -> Address | Alias | Broadcast | Room | Queue:
    if text.startswith("#") and re.fullmatch(ROOM, name := fold(text[1:])):
        return Room(name)
    if text.startswith("+") and (found := _QUEUE.fullmatch(fold(text))):
        return Queue(found[1], found[2])
    if found := _ADDRESS.fullmatch(text):
        return Address(found[1].lower(), found[2])
    if found := _NAME.fullmatch(fold(text)):
        name, workspace = found.groups()
        if name == EVERY:
            return Broadcast(workspace)
        if workspace != EVERY:
            return Alias(name, workspace)
    raise RogerError(
        "validation_failed",
        f"{text[:80]!r} names nobody. "
        "Use an alias (reviewer, reviewer@web-app), an address, +queue, '#room', '*' or @me.",
        {"field": "to"},
    )


def fold(name: str) -> str:
    """Lower and normalise a name. Aliases and workspaces are compared, and stored, in this form."""
    if len(name) > _LONGEST_FOLDED:  # no name is so long, and sorting a run of combining marks takes quadratic time
        return name
    return unicodedata.normalize("NFC", name.lower())


def workspace_named_after(name: str) -> str:
    """Make a valid workspace name from that of a repository or a folder, whatever it holds."""
    return re.sub(r"[^\w.-]+", "-", fold(name)).strip(".-")[:64] or "default"


def session_of(address: str) -> str:
    return address.partition(":")[2]


def person_session(user: str) -> str:
    """Return a person's session ID. It is the same on every host, so that a person's mail can follow them."""
    return f"user.{user}"


def is_person(session: str) -> bool:
    return session.startswith("user.")


def script_session(host: str, name: str) -> str:
    return f"script.{host}.{name}"


def is_script(session: str) -> bool:
    return session.startswith("script.")


def guest_session(kind: str, key: str) -> str:
    """Return the session of a Nostr key that is allowed as a `person` or an `agent`."""
    return f"guest.{kind}.{key[:16]}"


def is_guest(session: str) -> bool:
    return session.startswith("guest.")


def outranks_agents(session: str) -> bool:
    """Whether it is a person, ours or a guest. No guard holds their words, but only ours is an agent's user."""
    return session.startswith(("user.", "guest.person."))


def role(kind: str, session: str, name: str) -> str | None:
    """Return the name that outlasts a session: an agent's alias@workspace, or else its ID. A guest has none."""
    return None if kind == "guest" else name if kind == "agent" else session
