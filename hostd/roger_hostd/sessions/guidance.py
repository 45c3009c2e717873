"""The words of a greeting and of guidance, and which of them a session's context still lacks. No I/O.

Each lesson is given with the first mail that it applies to, which is its *carrier*. An adapter may fail to show what
it was offered, so a lesson comes again whenever its carrier does, and is owed anew if that is recalled.
"""

import json
from collections.abc import Iterable
from typing import NamedTuple

from roger_contract import signals
from roger_hostd.sessions.session import Profile

GREETING, MAIL, PARTS, TASK, TOKENS, WAITED, EMPTY = "greeting", "mail", "parts", "task", "tokens", "waited", "empty"
NO_CARRIER = ""

# In the order in which they get room.
LESSONS = {
    MAIL: f"Roger-Wilco mail, one JSON line each. {signals.AUTHORITY} Thanks need no reply.",
    PARTS: 'Lines with "offset" are parts of one long message: join their "text".',
    TOKENS: "Pass each claimToken to roger_ack before you work.",
    TASK: 'If a message gives you a "task", ack or nack it before you work, and finish with result or fail.',
    **signals.MEANINGS,
    WAITED: "This stays in your inbox until you answer it, or file it with roger_message.",
    EMPTY: "An empty inbox means no work: don't poll.",
}

INTRODUCTION = "Roger-Wilco: you are "
_HOW = "Answer mail with roger_reply, or write with roger_send."
_GREETING_CHARS = 397 - len(LESSONS[MAIL])  # with the first lesson and their line ends, it stays under 400


class Item(NamedTuple):
    """A message, or a part of one, that is about to be shown."""

    id: str
    offset: int
    envelope: str
    caption: str | None
    is_part: bool = False


def greeting(name: str | None, others: list[str]) -> str:
    """Say who a session is, who else is there, and how to answer. After a briefing, it needs no name."""

    def naming(count: int) -> str:
        named, rest = ", ".join(others[:count]), len(others) - count
        company = f"Also here: {named}{f' and {rest} more' if rest else ''}." if count else f"Others here: {rest}."
        return " ".join([*[f"{INTRODUCTION}{name}."] * bool(name), company if others else "Nobody else is here.", _HOW])

    texts = map(naming, range(min(len(others), 20), 0, -1))
    return next((text for text in texts if len(text) <= _GREETING_CHARS), naming(0))


def due(profile: Profile, items: Iterable[Item], *for_any: str) -> dict[str, str]:
    """Return the topics to explain along with these items, each with its carrier. Those `for_any` apply to all."""
    topics: dict[str, str] = {}
    for item in items:
        carrier = f"{item.id}:{item.offset}"
        for topic in (*for_any, *_likely_topics(item)):
            is_owed = topic not in topics and profile.told.get(topic, carrier) == carrier
            if is_owed and (topic != TASK or "task" in json.loads(item.envelope)):
                topics[topic] = carrier
    return topics


def lessons(topics: Iterable[str]) -> list[str]:
    wanted = set(topics)
    return [lesson for topic, lesson in LESSONS.items() if topic in wanted]


def note_told(profile: Profile, topics: dict[str, str]) -> None:
    profile.told = profile.told | topics  # a new object, or the roster would see no change to save


def note_recalled(profile: Profile, message_id: str) -> None:
    profile.told = {topic: carrier for topic, carrier in profile.told.items() if not carrier.startswith(message_id)}


def note_lost(profile: Profile, now: float) -> None:
    """Record that a session's context has lost what it was told, and perhaps its mail."""
    profile.told, profile.context_since = {}, now


def _likely_topics(item: Item) -> list[str]:
    """List an item's topics without parsing it. `TASK` needs confirming, because that key may be inside `data`."""
    is_task = '"task":' in item.envelope
    signal = signals.signal_in(item.caption)
    return [PARTS] * item.is_part + [TASK] * is_task + ([signal] if signal else [])
