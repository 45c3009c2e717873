"""Explains why tasks are waiting: for which task, for whose claim, or for a free member."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from roger_contract import ids, jobs
from roger_contract.jobs import Held, Waiting, Wanted
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.work import restores

_NAMED = 5
_MOST_WITHOUT_THREAD = 50  # comparing the globs of more tasks would hold up mail

# These two are about a task `t`, and its row `b` of the backlog. Who has declined it stays so after a clear.
DECLINERS = "ARRAY(SELECT coalesce(successor, id) FROM sessions WHERE id = ANY(t.declined_by))"
WAITING = f"""
    b.id::text, b.rank, t.sender, t.owner, t.claims, t.former_owners, {DECLINERS} AS decliners,
    CASE WHEN t.claims IS NOT NULL THEN ARRAY(
        SELECT id::text FROM open_tasks WHERE owner = t.sender AND sender <> t.sender
    ) END AS senders_work
"""
_TASKS = f"""
    SELECT {WAITING}, b.queue, b.behind::text, t.reason, {restores.AWAITED_HOSTS} AS awaited_hosts,
           ARRAY(SELECT needs::text FROM dependencies WHERE task = b.id AND b.unmet > 0
                    AND (SELECT state FROM tasks WHERE id = needs) <> 'done' ORDER BY needs) AS unmet
    FROM backlog b, LATERAL (SELECT * FROM tasks WHERE id = b.id LIMIT 1) t WHERE b.id = ANY($1::uuid[])
"""
_CLAIMS = "SELECT * FROM claim_states WHERE scope = ANY($1) AND expires_at > clock()"
_MEMBERS = "SELECT queue, session, state FROM member_states WHERE queue = ANY($1)"
_STATES = {
    "occupied": "with a job",
    "working": "working",
    "waiting": "waiting for a person",
    "gone": "not running or out of reach",
    "resting": "silent since losing a job",
    "declined": "declined it",
}


def waiting(row: Row, free: Sequence[str] = ()) -> Waiting:
    """Turn a row with the columns `WAITING` into what the rules take. `free` are the free members of its queue."""
    takers = [member for member in free if member not in row["decliners"]]
    return Waiting(
        id=row["id"],
        rank=row["rank"],
        sender=row["sender"],
        claims=[Wanted(*claim) for claim in row["claims"] or ()],
        addressee=row["owner"],
        takers=sorted(takers, key=lambda member: member in (row["former_owners"] or ())),  # another goes first
        senders_work=row["senders_work"] or (),
    )


async def explain(tx: Tx, task_ids: Collection[str]) -> dict[str, str]:
    """Say why each of these tasks is waiting. Those that are not are left out."""
    if not (rows := await tx.db.fetch(_TASKS, task_ids) if task_ids else []):
        return {}
    scopes = {claim[0] for row in rows for claim in row["claims"] or ()}
    claims = {_held(row): row for row in await tx.db.fetch(_CLAIMS, scopes)} if scopes else {}
    members: dict[str, list[Row]] = defaultdict(list)
    for member in await tx.db.fetch(_MEMBERS, {row["queue"] for row in rows}):
        members[member["queue"]].append(member)

    def explain_all() -> dict[str, str]:
        return {row["id"]: _why(tx, row, claims, members[row["queue"]]) for row in rows}

    return await asyncio.to_thread(explain_all) if len(rows) > _MOST_WITHOUT_THREAD else explain_all()


def _held(row: Row) -> Held:
    claim = Wanted(row["scope"], row["key"], row["is_file"], row["folding"])
    return Held(claim, row["owner"], row["task"] and str(row["task"]))


def _why(tx: Tx, row: Row, claims: dict[Held, Row], members: list[Row]) -> str:
    if unmet := row["unmet"]:
        more = f" and {len(unmet) - _NAMED} more" if len(unmet) > _NAMED else ""
        return f"it waits for the task{'s' * (len(unmet) > 1)} {', '.join(map(ids.short, unmet[:_NAMED]))}{more}"
    reasons = []
    if hosts := row["awaited_hosts"]:
        named = ", ".join(hosts[:_NAMED])
        reasons.append(f"the database has restarted, so for up to 10 minutes it waits for the host {named} to report")
    if held := jobs.claim_in_the_way(waiting(row), claims):
        reasons.append(_about_claim(tx, row, held, claims[held]))
    elif row["behind"]:
        reasons.append(f"it waits behind {ids.short(row['behind'])}, whose claims overlap its own")
    if row["queue"] and (lack := _about_members(row, members)):
        reasons.append(lack)
    before = [f"it came back when {row['reason']}"] if row["reason"] else []
    return "; ".join([*(reasons or ["it is next, once its owner may be woken"]), *before])


def _about_claim(tx: Tx, row: Row, held: Held, claim: Row) -> str:
    text = f"it waits for the claim {held.claim.key}, which {claim['owner_alias'] or tx.address(held.holder)} holds"
    if claim["stop"]:
        return f"{text} until it has been told to stop, or for 10 minutes"
    if held.task:
        return f"{text} for the task {ids.short(held.task)}"
    return f"{text}. A sender lends only the very same key, so release it" if held.holder == row["sender"] else text


def _about_members(row: Row, members: list[Row]) -> str | None:
    if not members:
        return f"no free member: {row['queue']} has no members"
    counts = Counter("declined" if m["session"] in row["decliners"] else m["state"] for m in members)
    if counts["free"]:
        return None
    return (
        f"no free member ({', '.join(f'{counts[state]} {words}' for state, words in _STATES.items() if counts[state])})"
    )
