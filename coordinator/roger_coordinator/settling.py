"""The end of a delivery. Every way of settling one passes through here, under its inbox's lock."""

from collections import defaultdict

from roger_contract import ids, states
from roger_contract.states import Evidence, State
from roger_coordinator import directives, topics
from roger_coordinator.database import Row, columns
from roger_coordinator.inboxes import Mailbag
from roger_coordinator.sessions import directory
from roger_coordinator.work.tasks import Desk

Key = tuple[str, str]  # a message's ID, and its recipient

_SETTLE = """
    UPDATE deliveries d SET state = $3, reason = $4, evidence = $5, settled_at = clock()
    FROM unnest($1::uuid[], $2::text[]) AS w(id, recipient)
    JOIN messages m USING (id)
    JOIN deliveries before ON (before.message_id, before.recipient) = (w.id, w.recipient)
    WHERE (d.message_id, d.recipient) = (w.id, w.recipient) AND before.state = ANY($6)
    RETURNING w.id::text, d.recipient, d.seq, d.priority, before.state AS was,
              m.sender, date_part('epoch', clock() - m.sent_at) AS age
"""
_NAMED_IN_A_NOTICE = 10


async def settle(
    bag: Mailbag,
    keys: list[Key],
    state: State,
    reason: str | None = None,
    *,
    evidence: Evidence | None = None,
    recall: bool = True,
) -> list[Row]:
    """Returns the deliveries that changed. Without `recall`, their host knows already."""
    if not keys:
        return []
    tx = bag.tx
    rows = await tx.db.fetch(_SETTLE, *columns(keys, 2), state, reason, evidence, states.sources(state))
    pending = [row for row in rows if row["was"] not in states.SETTLED]
    for row in pending:
        bag.discount(row["recipient"], row["priority"], row["was"])
    if recall:
        recalls = [
            directives.recall(bag.inboxes[row["recipient"]], row["id"], row["seq"]) for row in pending if row["seq"]
        ]
        await directives.issue(tx, recalls)
    tx.changed.update(topics.session(row["sender"]) for row in rows)
    tx.settled += [(state, row["age"]) for row in rows]
    return rows


async def fail(desk: Desk, keys: list[Key], state: State, reason: str, *, recall: bool = True) -> list[Row]:
    """Settle deliveries in a way that their senders did not ask for, and tell each sender once."""
    bag, tx = desk.bag, desk.tx
    rows = await settle(bag, keys, state, reason, recall=recall)
    if not rows:
        return rows
    heirs = await directory.heirs(tx, (row["sender"] for row in rows))
    await bag.lock(heirs.values())
    if state != "dead":  # a task stays open if it can be retried, or if its owner has shown that it has it
        await desk.lock([row["id"] for row in rows])
        for row in rows:
            if (task := desk.tasks.get(row["id"])) and task.owner == row["recipient"] and not task.last_move:
                await desk.abandon(row["id"])
    by_sender: dict[str, list[Row]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: (row["id"], row["recipient"])):
        if row["sender"] in heirs:
            by_sender[heirs[row["sender"]]].append(row)
    for sender, lost in by_sender.items():
        named = [f"{ids.short(row['id'])} to {tx.address(row['recipient'])}" for row in lost]
        if (unnamed := len(named) - _NAMED_IN_A_NOTICE) > 0:
            named[_NAMED_IN_A_NOTICE:] = [f"{unnamed} more"]
        advice = " `roger retry ID` sends one again." if state == "dead" else ""
        bag.notice(
            sender,
            state,
            f"Not delivered ({state}: {reason}): {', '.join(named)}.{advice}",
            messages=list(dict.fromkeys(row["id"] for row in lost))[:100],
            quiet=all(row["priority"] == "quiet" for row in lost),
        )
    return rows
