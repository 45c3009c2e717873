"""Shortens results for agents: one line of JSON, without what only an operator needs."""

import json
import re
from collections.abc import Container
from typing import Any

from roger_contract import durations, envelope, ids, limits, offline, signals
from roger_contract.models.leases import Leases
from roger_contract.models.search import Hits

_BODY_CHARS = 400
_LEFT_OUT = {
    "version",
    "seq",
    "wakes",
    "settledAt",
    "lastSeenAt",
    "claimedAt",
    "ttl",
    "envelope",
    "answer",
    "question",
    "interruption",
    "shortId",
    "names",
    "sha256",
}
_USUAL = {
    "visibility": "public",
    "standing": "active",
    "kind": "agent",
    "fromKind": "agent",
    "priority": "normal",
    "undelivered": 0,
    "guards": [],
    "renewed": [],
    "rooms": [],
    "queues": [],
    "more": False,
    "formerAliases": [],
    "entities": [],
}

# Errors name the command that helps, and an agent may have no way to run it.
_COMMANDS = {
    "peers --all": "roger_board with action peers and all",
    "peers": "roger_board with action peers",
    "board --all": "roger_board with all",
    "board": "roger_board",
    "check": "roger_inbox with action check",
    "status": "roger_message with action status",
    "retry": "roger_message with action retry",
    "claim --wait": "roger_claim with wait",
    "tasks --all": "roger_board with action tasks and all",
    "queue list": "roger_board",
    "reassign": "roger_message with action reassign",
    "ping": "type ping",
    "nudge": "roger_message with action nudge",
    "reply ID --result": "roger_reply with move result",
}


def in_tool_terms(message: str) -> str:
    """Reword the commands that a message suggests as the tools that do the same."""
    message = re.sub(r"`roger identity --alias \S+ --take`", "roger_identity with take", message)
    message = re.sub(r"`roger (?:room )?(join|react) (\S+)`", r"roger_room with action \1, for \2", message)
    message = message.replace(", or break it: `roger release --force`", "").replace("`--nack`", "nack")
    message = message.replace("use --attach", "use attach")
    return re.sub(r"`roger ([^`]+)`", lambda found: _COMMANDS.get(found[1], found[0]), message)


def summary(result: dict[str, Any], budget: int) -> str:
    """Return a result as one line. If it does not fit the budget, its longest lists are cut, and it says so."""
    fields = _trimmed(result)
    if fields.get("offline"):
        fields["offline"] = offline.caveat(fields.pop("staleFor", None), fields.pop("partial", None))
    while len((line := envelope.line(fields)).encode()) > budget:
        lists = [key for key, value in fields.items() if isinstance(value, list) and value]
        if not lists:
            break
        longest = max(lists, key=lambda key: len(json.dumps(fields[key])))
        del fields[longest][len(fields[longest]) * 3 // 4 :]
        fields |= {"next": None, "earlier": None, "cut": "Some entries did not fit. Ask for less."}
    return line


def hits(result: Hits, budget: int) -> str:
    """Return what a search has found, with short IDs and names, and nothing twice."""
    messages = [
        {"id": ids.short(hit.id), "from": hit.from_address, "at": f"{hit.sent_at:%Y-%m-%dT%H:%MZ}"}
        | ({} if hit.excerpt.startswith(hit.subject.removesuffix("…")) else {"subject": hit.subject})
        | {"excerpt": hit.excerpt}
        for hit in result.messages
    ]
    return summary({"messages": messages, "next": result.next}, budget)


def leases(result: Leases, explained: Container[str], advice: list[str]) -> str:
    messages = [
        json.loads(lease.envelope)
        | ({"age": durations.rough(lease.age)} if lease.age >= limits.MINUTE else {})
        | ({"guidance": text} if (text := signals.without_advice(lease.guidance, explained)) else {})
        | {"claimToken": lease.claim_token, "claimExpiresAt": envelope.timestamp(lease.claim_expires_at)}
        for lease in result.messages
    ]
    rest = {"notes": result.notes, "more": result.more, "advice": " ".join(advice)}
    return envelope.line({"messages": messages} | {key: value for key, value in rest.items() if value})


def _trimmed(value: Any) -> Any:
    """Drop the fields that a model has no use for or that have their usual value, and cut long bodies."""
    if isinstance(value, list):
        return [_trimmed(item) for item in value]
    if not isinstance(value, dict):
        return value
    fields = {
        key: item if key == "data" else _trimmed(item)
        for key, item in value.items()
        if key not in _LEFT_OUT and (key, item) not in _USUAL.items()
    }
    if "from" in fields and "body" not in fields:  # a task in a list
        fields.pop("sentAt", None)
    if "body" in fields and fields.get("subject") == envelope.subject_of(fields["body"]):
        del fields["subject"]
    if "fromKind" in value and "fromKind" in json.dumps([value.get(key) for key in ("subject", "body", "data")]):
        fields["fromKind"] = value["fromKind"]  # or the only one in sight would be that which its sender wrote
    if fields.pop("flow", None):  # its body says the same
        fields.pop("data", None)
    if "why" in fields:
        fields["why"] = in_tool_terms(fields["why"])
    if len(fields.get("deliveries", "")) == 1 and "doorbell" not in fields["deliveries"][0]:
        fields["to"] = fields.pop("deliveries")[0]["to"]
    if len(body := fields.get("body", "")) > _BODY_CHARS or len(json.dumps(fields.get("data"))) > _BODY_CHARS:
        fields |= {"body": body[:_BODY_CHARS], "cut": "Read it for the whole."}
        fields.pop("data", None)
    return fields
