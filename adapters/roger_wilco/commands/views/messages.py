"""Formats messages, and what has become of them."""

from __future__ import annotations

import json

from roger_contract import ids, signals
from roger_wilco.commands.terminal import quoted, safe
from roger_wilco.commands.views import attachments, git
from roger_wilco.commands.views.phrases import ago, within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json
    from roger_wilco.commands.views.phrases import Views

_MEANINGS = {
    "queued": "the coordinator cannot take it yet, so it waits in this host's outbox",
    "held": "a guard keeps it back",
    "accepted": "the coordinator has it",
    "received": "the recipient's host has it",
    "transcript": "it is in the recipient's transcript",
    "token": "the recipient acknowledged it",
}
_REASONS = {
    "question": "Stopped waiting, because the other side is waiting for your answer to this:",
    "interrupted": "Stopped waiting, because this needs you first:",
}
_ADVICE = {
    "question": "Afterwards, `{again}` waits again.",
    "interrupted": "Afterwards, `{again}` waits again.",
    "owner_gone": "Stopped waiting, because the owner is gone. Cancel the task, or give its owner longer: "
    "`{again} --await-recipient 1h`.",
    "timeout": "Timed out. `{again}` waits again.",
}


class AgentAdvice(str):
    """A line that tells an agent how to treat a message. A person is not shown it."""


def _task(task: Json) -> str:
    progress = f"; progress: {safe(task['progress'])}" if task.get("progress") else ""
    deadline = f"; due {within(task['deadline'])}" if task.get("deadline") else ""
    queue = f" in {task['queue']}" if "queue" in task else ""
    owner = f", {'for' if task['state'] == 'waiting' else 'with'} {task['owner']}" if "owner" in task else ""
    return f"  task {task['state']}{queue}{owner}{deadline}{progress}"


def _crossing(relay: Json) -> str:
    detail = relay.get("reason") or ("event" in relay and f"event {relay['event']}")
    return safe(f"  relay {relay['state']}" + (f": {detail}" if detail else ""))


def _has_returned(result: Json) -> bool:
    """Tell whether a task waits again after it has had an owner. All its deliveries are then to former owners."""
    return bool(result.get("deliveries")) and result.get("task", {}).get("state") == "waiting"


def _holdup(result: Json) -> str:
    """Name what has yet to happen. Among several deliveries, `why` is about one of them."""
    deliveries = result.get("deliveries", [])
    if result["state"] == "delivered":
        return "Not answered yet"
    if _has_returned(result):
        return "Waiting for its next owner"
    laggard = next((d["to"] for d in deliveries if d.get("why") == result["why"]), None)
    return f"Not delivered to {laggard} yet" if laggard and deliveries[1:] else "Not delivered yet"


def status(result: Json) -> list[str]:
    state, deliveries = result["state"], result.get("deliveries", [])
    meaning = (state != "held" and result.get("reason")) or _MEANINGS.get(result.get("evidence") or state)
    lines = [f"{result['id']} {state}" + (f": {safe(meaning)}" if meaning else "")]
    if "why" in result:
        lines.append(safe(f"  {_holdup(result)}: {result['why']}"))
    lines += ["  It was sent before, so nothing new went out."] if result.get("repeat") else []
    lines += [f"  sent to {to}" for to in result.get("sent", [])]
    lines += [f"  refused for {r['to']}: {r['code']}" for r in result.get("refused", [])]
    lines += [
        safe(f"  {c['to']}: {c['message']}" if "to" in c else f"  {c['message']}") for c in result.get("cautions", [])
    ]
    earlier = "earlier: " if _has_returned(result) else ""
    for d in deliveries:
        details = "".join(f", {key} {safe(d[key])}" for key in ("evidence", "doorbell") if key in d)
        lines.append(f"  {earlier}{d['to']} {d['state']}{details}")
    lines += [_crossing(result["relay"])] if "relay" in result else []
    lines += [_task(result["task"]), *git.facts(result["task"].get("git"))] if "task" in result else []
    return lines + (message(result["answer"]) if "answer" in result else [])


def hold(m: Json) -> str | None:
    """Name the members from whom a guard holds a post."""
    return f"held from {', '.join(m['heldFrom'])}" if "heldFrom" in m else None


def heading(m: Json, *, with_age: bool = True) -> str:
    marks = [m.get("type"), m.get("move"), m.get("taskState") and f"task {m['taskState']}", hold(m) or m["state"]]
    marks += [m["fromKind"] == "guest" and "from a guest"]
    marks += [m["priority"] != "normal" and m["priority"], m.get("re") and f"re {ids.short(m['re'])}"]
    to = m.get("room") or m.get("broadcastAddress", m["to"])
    when = f"{ago(m['sentAt'])}  " if with_age else ""
    return safe(f"{ids.short(m['id'])}  {m['fromAddress']} -> {to}  {when}[{', '.join(filter(None, marks))}]")


def message(m: Json) -> list[str]:
    if "flow" in m:
        return [safe(f"{ids.short(m['id'])}  {m['room']}  {ago(m['sentAt'])}  {m['body']}")]
    lines = [heading(m)]
    if m["subject"] and not m["body"].lstrip().startswith(m["subject"].removesuffix("…")):
        lines.append(f"  subject: {safe(m['subject'])}")
    lines += [
        f"  {key}: {safe(json.dumps(m[key], ensure_ascii=False))}" for key in ("task", "handover", "data") if m.get(key)
    ]
    lines += attachments.listed(m)
    lines += git.facts(m.get("git"))
    lines += [safe(f"  {emoji} {', '.join(names)}") for emoji, names in m.get("reactions", {}).items()]
    from_person = m["fromKind"] == "person" or m.get("outranksAgents", False)
    advice = signals.guidance(m.get("signal"), from_person=from_person, from_guest=m["fromKind"] == "guest")
    lines += [AgentAdvice(f"  {advice}")] if advice else []
    return lines + (quoted(m["body"]) if m["body"] else [])


def page(result: Json) -> list[str]:
    lines = [line for m in result["messages"] for line in message(m)] or ["No messages."]
    lines += [f"There is more: add --after {result['next']}"] if "next" in result else []
    return lines


def waited(result: Json) -> list[str]:
    lines = [line for m in result["messages"] for line in status(m)]
    if mail := result.get("question") or result.get("interruption"):
        lines += [_REASONS[result["outcome"]], *message(mail)]
    again = "roger wait " + " ".join(ids.short(m["id"]) for m in result["messages"])
    advice = _ADVICE.get(result["outcome"])
    return lines + ([advice.format(again=again)] if advice else [])


def leases(result: Json) -> list[str]:
    lines = [
        line
        for m in result["messages"]
        for line in (f"token {m['claimToken']}: {m.get('guidance', '')}", m["envelope"])
    ]
    return [*map(safe, result["notes"]), *lines] or ["No messages."]


def acked(result: Json) -> list[str]:
    rejected = [f"{safe(r['claimToken'])} {r['reason']}: {r['message']}" for r in result["rejected"]]
    return [f"{token} acknowledged" for token in result["acked"]] + rejected


VIEWS: Views = {
    **dict.fromkeys(("send", "reply", "ping", "status", "cancel", "nudge", "file", "retry", "reassign"), status),
    "wait": waited,
    "read": message,
    "inbox": page,
    "thread": page,
    "file_all": lambda result: [f"Filed {result['filed']} messages."],
    "fetch": leases,
    "ack": acked,
}
