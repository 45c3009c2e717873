"""Formats the log, and what a search has found."""

from __future__ import annotations

from roger_contract import ids
from roger_wilco.commands.terminal import quoted, safe
from roger_wilco.commands.views import messages

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json
    from roger_wilco.commands.views.phrases import Views

_CLAIM_EVENTS = {
    "claimed": "{owner} claimed {key}",
    "passed": "{by} passed {key} to {owner}",
    "released": "{owner} released {key}",
    "broken": "{by} broke {owner}'s claim {key}",
    "expired": "{owner}'s claim {key} expired",
}


def _local(moment: str) -> str:
    """Return a date and time in this machine's zone, as `--since` takes them."""
    from datetime import datetime  # `send` shows no time, and should not pay for this

    return f"{datetime.fromisoformat(moment).astimezone():%Y-%m-%d %H:%M:%S}"


def in_order(page: Json) -> list[Json]:
    """Put a page's claim events among its messages, by time. Each kind keeps its own order."""
    from datetime import datetime
    from heapq import merge

    entries = page.get("claims", []), page["messages"]
    return list(merge(*entries, key=lambda entry: datetime.fromisoformat(entry.get("at") or entry["sentAt"])))


def log(page: Json) -> list[str]:
    return [_claim_event(entry) if "event" in entry else _logged(entry) for entry in in_order(page)]


def _logged(m: Json) -> str:
    return f"{_local(m['sentAt'])}  {messages.heading(m, with_age=False)}  {safe(m['subject'])}"


def _claim_event(e: Json) -> str:
    text = _CLAIM_EVENTS[e["event"]].format(owner=e["ownerAlias"], key=e["key"], by=e.get("by"))
    return f"{_local(e['at'])}  {'claim':{ids.SHORT_LENGTH}}  {safe(text)}"


def hits(result: Json) -> list[str]:
    lines = [line for hit in result["messages"] for line in _hit(hit)]
    if lines:
        lines.append(f"`roger thread {ids.short(result['messages'][0]['id'])}` shows the first of these in its thread.")
    if "next" in result:
        return [*lines, f"There {'is' if lines else 'may be'} more: add --after {result['next']}"]
    return lines or ["No message has all of these words."]


def _hit(m: Json) -> list[str]:
    is_repeated = m["excerpt"].startswith(m["subject"].removesuffix("…"))
    heading = f"{_local(m['sentAt'])}  {ids.short(m['id'])}  {m['fromAddress']} -> {m['to']}"
    return [
        safe(heading if is_repeated else f"{heading}  {m['subject']}"),
        *(quoted(m["excerpt"]) if m["excerpt"] else []),
    ]


VIEWS: Views = {
    "log": lambda result: log(result) or ["No messages."],
    "search": hits,
}
