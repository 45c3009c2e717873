"""The properties that every run must have. Each yields its violations, from what is on disk and nothing else.

A restore excuses only what the harness measured it to have forgotten, item by item.
"""

import json
import re
from collections import Counter, defaultdict
from itertools import pairwise

from tests.faults import job_checker
from tests.faults.claim_keys import conflict

_ENDINGS = {"result": "done", "nack": "declined", "fail": "failed", "cancel": "cancelled"}
_COORDINATOR = "fleet:roger"
_PROMPT_SECONDS = 8
_RESTART_SECONDS = 60  # word of a restart may be held up that long
_HALF_OPEN_SECONDS = 60
_SUCCEEDING_AGAIN_SECONDS = 90


def nothing_is_lost(run):
    """Stricter than the promise: any end but `delivered` needs a cause in what the agents themselves did."""
    cancelled = {event["id"] for event in run.events["cancelling"]}
    forgotten = set(run.forgotten("messages"))
    for send in run.promised:
        rows, status = run.deliveries.get(send.id, {}), run.statuses.get(send.id)
        if not rows and send.id in forgotten and _was_warned(send):
            continue
        states = {row["state"] for row in rows.values()} or {status["state"]}
        allowed = {"delivered", "cancelled"} if send.id in cancelled else {"delivered"}
        if send.params.get("move") in ("ack", "progress") and status and status.get("reason") == "its task has closed":
            allowed = {"expired"}
        elif send.params.get("re") in cancelled and not rows:
            allowed = {"refused"}  # a move that came too late
        elif not rows and (_repeats_a_move(run, send, status) or _answers_what_nobody_owes(run, send, status)):
            continue
        if not states <= allowed or (not rows and "delivered" in states):
            yield f"{send.id} was {send.verdict['state']}, and ends {states}: {status}"
        elif status and status["state"] not in states:
            yield f"{send.id} ends {states}, but its sender reads {status}"
        elif rows and set(rows) != _recipients(run, send) - _skipped(run, send):
            yield f"{send.id} was for {_recipients(run, send)}, and went to {set(rows)}"


def _was_warned(send):
    return any(caution["code"] == "unjournalled" for caution in send.verdict.get("cautions", []))


def _repeats_a_move(run, send, status):
    """An adapter that was shown a task twice, and has forgotten, may go on with one that it has ended."""
    task = run.deliveries.get(send.params.get("re"), {}).get(send.session, {}).get("task")
    return (
        task in ("done", "declined", "failed") and status["state"] == "refused" and "illegal_move" in status["reason"]
    )


def _answers_what_nobody_owes(run, send, status):
    """A restore forgot the task, whose sender died before any verdict. So it was not promised, and never comes back."""
    task = run.sends.get(send.params.get("re"))
    is_gone = task and not task.verdict and task.id not in run.deliveries and task.id in run.forgotten("messages")
    return is_gone and status["state"] == "refused" and "not_found" in status["reason"]


def _recipients(run, send):
    if task := send.params.get("re"):
        return {run.sends[task].session}
    return run.sessions - {send.session} if send.params["to"] == "*" else {send.params["to"].removeprefix("fleet:")}


def _skipped(run, send):
    """A broadcast leaves out an agent that has been killed, until the coordinator hears of its restart."""
    if send.params.get("to") != "*":
        return set()
    accepted_by = max(send.began + _RESTART_SECONDS, run.first_shown.get(send.id, 0))  # a queued one may take long
    exits = (event for event in run.events["exit"] if send.began - _RESTART_SECONDS < event["at"] < accepted_by)
    left_out = {event["program"] for event in exits} - set(run.deliveries.get(send.id, ()))
    return left_out - {address.removeprefix("fleet:") for address in send.verdict.get("sent", ())}


def _exact_form(run):
    """If a restore forgot a message whose host never heard that it was accepted, it is accepted anew, at a new time.

    A move may be too late by then, and is kept as a quiet reply.
    """
    forgotten = set(run.forgotten("messages"))
    anew = {send.id for send in run.sends.values() if send.id in forgotten and not _was_accepted_at_once(send)}

    def exact(name, line):
        if name not in anew:
            return line
        fields = "sentAt|move|priority" if "move" in run.sends[name].params else "sentAt"
        return re.sub(f'"({fields})":"[^"]*",', "", line)

    return exact


def _was_accepted_at_once(send):
    return send.verdict and send.verdict.get("state") == "accepted" and send.first_try == send.last_try


def delivered_is_in_the_transcript(run):
    exact = _exact_form(run)
    lines = {session: {exact(showing.id, showing.line) for showing in shown} for session, shown in run.shown.items()}
    for rows in run.deliveries.values():
        for session, row in rows.items():
            is_there = row["evidence"] == "transcript" and exact(row["id"], row["envelope"]) in lines.get(session, ())
            if row["state"] == "delivered" and not is_there:
                yield f"{row['id']} is delivered, and is not in the transcript of {session}"


def nothing_arrives_unsent(run):
    """So a repeat has the ID that its sender gave it. It must also have the same bytes."""
    cancels = {(event["id"], f"fleet:{event['session']}") for event in run.events["cancelling"]}
    exact = _exact_form(run)
    for session, shown in run.shown.items():
        first = {}
        for showing in shown:
            letter, send = json.loads(showing.line), run.sends.get(showing.id)
            if first.setdefault(showing.id, line := exact(showing.id, showing.line)) != line:
                yield f"{showing.id} was shown to {session} in two forms: {first[showing.id]} and {showing.line}"
            if send is None:
                is_cancel = letter.get("move") == "cancel" and (letter["re"], letter["from"]) in cancels
                if not is_cancel and letter["from"] != _COORDINATOR:
                    yield f"{session} was shown what nobody sent: {showing.line}"
            elif send.verdict and "error" in send.verdict:
                yield f"{showing.id} arrived, though its sender was told {send.verdict}"
            elif session not in _recipients(run, send) or letter["to"] != f"fleet:{session}":
                yield f"{showing.id} was not for {session}"
            elif (letter["from"], letter["body"]) != (f"fleet:{send.session}", send.params["body"]):
                yield f"{showing.id} is not as it was sent: {showing.line}"


def attachments_arrive_exactly(run):
    """Each time that a message is offered, its files are on disk, with the bytes that they had when it was sent."""
    sent = {event["id"]: event["files"] for event in run.events["attaching"]}
    for session, shown in run.shown.items():
        for showing in shown:
            named = [[file["name"], file["sha256"]] for file in json.loads(showing.line).get("attachments", [])]
            if named != sent.get(showing.id, []):
                yield f"{session} was shown {showing.id} with the files {named}, and not {sent.get(showing.id)}"
    lost = set(run.forgotten("messages")) - run.deliveries.keys()  # nobody sent it again, so its files are nowhere
    for event in run.events["opened"]:
        is_lost = event["id"] in lost and any(place.startswith("(not here") for place in event["hashes"])
        if event["hashes"] != [sha256 for _, sha256 in sent.get(event["id"], [])] and not is_lost:
            yield f"{event['session']} found other bytes than were attached: {event}"


def _first_showings(run, session):
    """Without those whose withdrawal a restore undid, which come back after later mail has gone ahead."""
    revived = {name for name, recipient in run.forgotten("cancellations") if recipient == session}
    return {showing.id: showing for showing in run.shown[session] if showing.id not in revived}.values()


def each_inbox_keeps_its_order(run):
    """Within a priority, mail is first shown in the order of its numbers, and none is passed over."""
    renumbered = set(run.forgotten("messages"))
    inboxes = defaultdict(list)
    for rows in run.deliveries.values():
        for session, row in rows.items():
            inboxes[session].append(row)
    for session in run.shown:
        rows, latest = {row["id"]: row for row in inboxes[session]}, {}
        if sorted(row["seq"] for row in rows.values()) != list(range(1, len(rows) + 1)):
            yield f"the numbers of {session} have a gap, or a twin"
        for showing in _first_showings(run, session):
            if (row := rows.pop(showing.id, None)) and showing.id not in renumbered:
                if row["seq"] < (ahead := latest.get(row["priority"], 0)):
                    yield f"{session} was shown number {row['seq']} ({row['id']}) after number {ahead}"
                latest[row["priority"]] = max(ahead, row["seq"])
        for row in rows.values():
            if row["state"] == "accepted" and row["seq"] < latest.get(row["priority"], 0):
                yield f"number {row['seq']} of {session} ({row['id']}) was passed over"


def each_sender_keeps_its_order(run):
    """From one host, within a priority. A send that had to be repeated may have got in at any of its tries."""
    for session in run.shown:
        latest = {}
        for showing in _first_showings(run, session):
            if send := run.sends.get(showing.id):
                lane = send.session, send.host, json.loads(showing.line).get("priority")
                ahead = latest.setdefault(lane, send)
                if send.verdict and send.last_try < ahead.first_try:
                    yield f"{session} was shown {send.id} after {ahead.id}, which {send.session} sent later"
                latest[lane] = max(ahead, send, key=lambda send: send.first_try)


def claims_exclude_each_other(run):
    """A session holds a claim from the answer that grants it until it first asks to release it."""
    lost, held = set(run.forgotten("fences")), {}
    for event in sorted(run.events["granted"] + run.events["releasing"], key=lambda event: event["at"]):
        held.pop((event["session"], event["key"]), None)
        if event["kind"] == "granted":
            for (holder, key), earlier in held.items():
                is_rival = holder != event["session"] and conflict(key, event["key"])
                if is_rival and not lost & {earlier["fence"], event["fence"]}:
                    yield f"{event} while {earlier} was held"
            held[event["session"], event["key"]] = event


def fences_only_grow(run):
    revived, grants = set(run.forgotten("releases")), run.events["granted"]
    owners, greatest, answered = {}, {}, 0
    for grant in sorted(grants, key=lambda grant: grant["asked"]):
        while grants[answered]["at"] < grant["asked"]:
            key = grants[answered]["key"]
            greatest[key] = max(greatest.get(key, grants[answered]), grants[answered], key=lambda g: g["fence"])
            answered += 1
        if owners.setdefault((grant["key"], grant["fence"]), grant["session"]) != grant["session"]:
            yield f"two sessions were given the fence of {grant}"
        for key, earlier in greatest.items():
            is_rival = key == grant["key"] or (earlier["session"] != grant["session"] and conflict(key, grant["key"]))
            if is_rival and grant["fence"] < earlier["fence"] and grant["fence"] not in revived:
                yield f"{grant} came after {earlier}"


def a_task_has_one_ending(run):
    """By the answers that either side got, by what either was shown, and by its final state."""
    endings, undone = defaultdict(set), {tuple(pair) for pair in run.forgotten("endings")}
    for send in run.promised:
        if task := send.verdict.get("task"):
            endings[send.params.get("re", send.id)].add(task["state"])
    for event in run.events["cancelled"]:
        if task := event["status"].get("task"):
            endings[event["id"]].add(task["state"])
    for showing in (showing for shown in run.shown.values() for showing in shown if '"move":' in showing.line):
        letter = json.loads(showing.line)
        endings[letter["re"]].add(_ENDINGS.get(letter["move"]))
    for task, seen in endings.items():
        final = {row["task"] for row in run.deliveries.get(task, {}).values()}
        seen = {ending for ending in seen & set(_ENDINGS.values()) if (task, ending) not in undone}
        if len(seen) > 1 or (final and not seen <= final):
            yield f"the task {task} ended as {seen}, and is {final}"


def no_success_is_false(run):
    """A wait succeeds only for a task that its owner finished, or a message that each recipient was shown.

    A move that was accepted, and a cancellation that was confirmed, leave their task as they said.
    """
    results = {send.params["re"] for send in run.sends.values() if send.params.get("move") == "result"}
    undone = {task for task, _ in run.forgotten("endings")} | set(run.forgotten("messages"))
    shown = {(session, showing.id) for session, showings in run.shown.items() for showing in showings}

    def ends_otherwise(task, ending):
        return task not in undone and {row["task"] for row in run.deliveries.get(task, {}).values()} != {ending}

    for wait in (wait for wait in run.events["waited"] if wait["succeeded"]):
        send = run.sends[wait["id"]]
        if send.params.get("task"):
            if send.id not in results:
                yield f"a wait succeeded, though the task {send.id} never had a result: {wait}"
            elif ends_otherwise(send.id, "done"):
                yield f"a wait succeeded, though the task {send.id} is not done: {wait}"
        elif send.id == wait["status"]["id"]:  # a repeated move stands for the first
            for session in _recipients(run, send) - _skipped(run, send):
                if (session, send.id) not in shown:
                    yield f"a wait succeeded, though {session} was never shown {send.id}: {wait}"
    for send in (send for send in run.promised if send.verdict["state"] == "accepted"):
        if (ending := _ENDINGS.get(send.params.get("move"))) and ends_otherwise(send.params["re"], ending):
            yield f"the {send.params['move']} {send.id} was accepted, though its task is not {ending}"
    for event in run.events["cancelled"]:
        if "task" in event["status"] and ends_otherwise(event["id"], "cancelled"):
            yield f"a cancel succeeded, though the task {event['id']} is not cancelled"


def waits_end_promptly(run):
    """A wait returns within seconds of its cause: an answer, a cancellation or a delivery."""
    yield from _late_for_an_answer(run)
    yield from _late_for_the_coordinators_news(run)


def _late_for_an_answer(run):
    """An answer that is on the waiter's host ends the wait, whatever is wrong beyond the host.

    The host has it by the time that the waiter is shown it. A fault in the waiter or its daemon since then excuses it.
    """
    known = {}
    for event in run.events["answered"]:
        for task in event["tasks"]:
            known.setdefault((event["host"], task), event["at"])
    for wait in run.events["waited"]:
        since = known.get((wait["host"], wait["id"]), wait["at"])
        if (late := wait["at"] - max(since, wait["asked"])) > _PROMPT_SECONDS and not _was_impaired(run, wait, since):
            yield f"a wait went on for {late:.0f} s after its host had the answer: {wait}"


def _was_impaired(run, wait, since):
    own = (fault for fault in run.events["fault"] if fault["target"] in (wait["host"], wait["session"]))
    return any(not fault["on_link"] and fault["began"] < wait["at"] and fault["at"] > since for fault in own)


def _late_for_the_coordinators_news(run):
    """Only the coordinator knows of a cancellation or a delivery, so a fault on the way to it excuses these too.

    They count from when `status` showed them to the waiter. A wait that other mail ends, and is made again, goes on.
    """
    known = {}
    for event in run.events["witnessed"]:
        known.setdefault((event["session"], event["id"]), event)
    for wait in run.events["waited"]:
        if cause := known.get((wait["session"], wait["id"])):
            late = wait["at"] - max(cause["at"], wait["began"])
            if late > _PROMPT_SECONDS and not _was_cut_off(run, wait):
                yield f"a wait went on for {late:.0f} s after its message was {cause['state']}: {wait}"


def _was_cut_off(run, wait):
    for fault in run.events["fault"]:
        is_on_the_way = fault["on"] in ("replicas", "postgres") or fault["target"] in (wait["host"], wait["session"])
        over_at = fault["at"] + (_HALF_OPEN_SECONDS if fault["lingers"] else 0)
        if is_on_the_way and fault["began"] < wait["at"] and over_at > wait["began"]:
            return True
    return False


def a_role_has_one_successor(run):
    """Each message to a role is delivered to exactly one of its holders, and each task is finished.

    A second holder may be shown one only if some other fault may have kept the first one's evidence back.
    A restore lifts all of this for what was sent before the roles were put right again.
    """
    restored = max((event["at"] + _SUCCEEDING_AGAIN_SECONDS for event in run.events["rewind"]), default=0)
    for send in run.events["sent to the role"]:
        name, rows = send["id"], run.role_deliveries.get(send["id"], {})
        showings = sorted(run.role_showings.get(name, {}).values(), key=lambda record: record["at"])
        reached = {holder for holder, row in rows.items() if row["state"] == "delivered"}
        if not reached <= {record["session"] for record in showings}:
            yield f"{name} is delivered to {reached}, and is not in that transcript"
        if send["began"] < restored:
            continue
        if len(rows) != 1 or not reached:
            yield f"{name} did not reach exactly one holder of the role: {rows}"
        elif send["task"] and {row["task"] for row in rows.values()} != {"done"}:
            yield f"the task {name} was left with a former holder of the role: {rows}"
        for first, second in pairwise(showings):
            faults = (
                f for f in run.events["fault"] if f["on"] not in ("holders", "workers") and f["began"] < second["at"]
            )
            if not any(fault["at"] > first["at"] - _PROMPT_SECONDS for fault in faults):
                yield f"{name} was shown to {first['session']}, and again to {second['session']}"


def the_fleet_drains(run):
    for event in run.events["drain"]:
        if event["backlog"]:
            yield f"{event['seconds']:.0f} s after the last fault: {event['backlog']}"


def nothing_fails_unexpectedly(run):
    """A program may be killed, or refuse to start. None may meet an error that it has no answer to."""
    for name, log in run.logs.items():
        for line in log.splitlines():
            if '"stack"' in line or line.startswith("Traceback"):
                yield f"{name}: {line}"


PROPERTIES = [
    nothing_is_lost,
    delivered_is_in_the_transcript,
    nothing_arrives_unsent,
    attachments_arrive_exactly,
    each_inbox_keeps_its_order,
    each_sender_keeps_its_order,
    claims_exclude_each_other,
    fences_only_grow,
    a_task_has_one_ending,
    no_success_is_false,
    waits_end_promptly,
    a_role_has_one_successor,
    *job_checker.PROPERTIES,
    the_fleet_drains,
    nothing_fails_unexpectedly,
]


def violations(run):
    return {check.__name__: found for check in PROPERTIES if (found := list(check(run)))}


def figures(run):
    states = Counter(row["state"] for rows in run.deliveries.values() for row in rows.values())
    faults = [event["name"] for event in run.events["fault"] if event["took_effect"]]
    tasks = Counter(row["task"] for rows in run.deliveries.values() for row in rows.values() if row["task"])
    return {
        "messages": len(run.promised),
        "of them queued": sum(send.verdict["state"] == "queued" for send in run.promised),
        "faults": len(faults),
        "kinds of fault": len(set(faults)),
        "deliveries": states.total(),
        "delivered": states["delivered"],
        "cancelled by their senders": states["cancelled"],
        "moves refused": sum(status["state"] == "refused" for status in run.statuses.values()),
        "lost, as their senders were warned": sum(_was_warned(s) and s.id not in run.deliveries for s in run.promised),
        "repeats": sum(len(shown) - len({showing.id for showing in shown}) for shown in run.shown.values()),
        "forgotten by a restore": len(set(run.forgotten("messages"))),
        "attachments opened": sum(len(event["hashes"]) for event in run.events["opened"]),
        "tasks ended": sum(tasks[ending] for ending in _ENDINGS.values()),
        "waits that succeeded": sum(wait["succeeded"] for wait in run.events["waited"]),
        "claims granted": len(run.events["granted"]),
        **job_checker.figures(run),
        "longest drain, in seconds": round(max(event["seconds"] for event in run.events["drain"])),
    }
