"""Words a notification of what needs a person. Whatever an agent wrote stays text, on a line that it cannot leave."""

import re
import unicodedata
from typing import NamedTuple

from roger_contract import envelope, ids
from roger_contract.addresses import COORDINATOR, person_session
from roger_contract.models.attention import Need, Notifications

GATHERED = 5  # entries that one notification spells out

_EXCERPT_CHARS = 500
# Slack reads <...> as a mention or a link, and Discord reads Markdown, also in a message that is sent as plain text.
_LOOKALIKES = str.maketrans("<>*`~|", "\u2039\u203a\u2217'\u223c\u2223")
_MENTION = re.compile(r"(?<![^\W_])@|@(?=(?:everyone|here|channel|all|room)\b)", re.IGNORECASE)
_EMPHASIS = re.compile(r"(?<![^\W_])_|_(?![^\W_])")


class Text(NamedTuple):
    title: str
    body: str


def for_desktop(batch: Notifications) -> Text:
    """Word a notification that stays on the person's machine, and so shows subjects."""
    return _compose(batch, {need.id: need.subject or "" for need in batch.needs})


def for_service(batch: Notifications, bodies: dict[str, str], board_url: str | None) -> Text:
    """Word one for an outside service. It holds no subject, which may be a body's start, and only these bodies."""
    title, body = _compose(batch, bodies)
    return Text(_inert(title), _inert(body) + (f"\nOr answer at {board_url}" if board_url else ""))


def for_command(need: Need, namespace: str, user: str) -> str:
    """Make a notice's envelope, for an entry that is not a message to the person."""
    text = f"{need.who} {need.what}. {need.advice}"
    fields = {
        "from": f"{namespace}:{COORDINATOR}",
        "sentAt": envelope.timestamp(need.since),
        "type": "notice",
        "fromAddress": f"{COORDINATOR}@{namespace}",
        "fromKind": "script",
        "body": text,
        "data": {"notice": need.kind} | ({"ids": [need.message_id]} if need.message_id else {}),
    }
    return envelope.head(ids.mint(), f"{namespace}:{person_session(user)}") + envelope.tail(fields)


def _compose(batch: Notifications, quotes: dict[str, str]) -> Text:
    def quote(need: Need) -> list[str]:
        return [f"“{words}”"] if (words := _one_line(quotes.get(need.id, ""))) else []

    if len(batch.ids) == 1:
        [need] = batch.needs
        return Text(f"{need.who} {need.what}", "\n".join([*quote(need), need.advice]))
    lines = [": ".join([f"{ids.short(n.message_id or n.id)} {n.who} {n.what}", *quote(n)]) for n in batch.needs]
    if more := len(batch.ids) - len(batch.needs):
        lines.append(f"and {more} more")
    return Text(f"{len(batch.ids)} things need you", "\n".join([*lines, "roger check says how to answer each"]))


def _one_line(text: str) -> str:
    """Shorten text to one line, without the characters that control a display or turn its direction."""
    words = " ".join(text.split())
    shown = "".join(c for c in words[:_EXCERPT_CHARS] if unicodedata.category(c) not in ("Cc", "Cf"))
    return shown + ("…" if len(words) > _EXCERPT_CHARS else "")


def _inert(text: str) -> str:
    """Replace what a chat service would take for markup or a mention with characters that look the same."""
    text = _EMPHASIS.sub("\uff3f", text.translate(_LOOKALIKES).replace("](", "] ("))
    return _MENTION.sub("\uff20", text)
