"""Carries a spawn, a peek or a stop to the worker's host, and that host's answer back.

The host decides what is allowed. A request is given to it at most once, and only while its sender still waits, so
nothing starts or stops hours after somebody was told that the host is away.
"""

from dataclasses import replace
from functools import partial
from typing import Any

from roger_contract import ids, limits, wire
from roger_contract import operations as op
from roger_contract.errors import RogerError
from roger_contract.models.fields import Done
from roger_contract.models.sessions import Session
from roger_contract.models.workers import (
    AboutWorker,
    Spawn,
    Worker,
    WorkerAnswer,
    WorkerRequest,
    WorkerRequests,
    Workers,
)
from roger_coordinator.db import topics
from roger_coordinator.db.blocking import Blocked
from roger_coordinator.db.database import Row, Tx
from roger_coordinator.directory import callers, lookup, profiles
from roger_coordinator.directory.callers import CallingSession

_FIRST_TASK_SECONDS = 7 * limits.DAY  # for which a worker may be stuck, and still get its task

_HOSTS = "SELECT name, reachable_until_up > uptime() AS reachable FROM hosts WHERE NOT send_only ORDER BY name"
_ADD = """
    INSERT INTO worker_requests (id, host, sender, workspace, operation, request, task, due_at)
    VALUES ($1, $2, $3, $4, $5, $6, $7, clock() + $8 * interval '1 second') RETURNING *
"""
_TAKE = """
    UPDATE worker_requests SET taken = true WHERE host = $1 AND NOT taken AND due_at > clock()
    RETURNING id::text, workspace, operation, request, extract(epoch FROM due_at - clock())::float8 AS seconds
"""
_DROP_OLD = """
    WITH dropped AS (
        DELETE FROM worker_requests WHERE due_at < clock() - interval '1 minute'
          AND (task IS NULL OR NOT taken OR due_at < clock() - $1 * interval '1 second')
        RETURNING true)
    SELECT count(*) FROM dropped
"""


async def spawn(tx: Tx, request: Spawn) -> Workers | Blocked[Any]:
    if request.arguments or request.environment:
        text = "Only a person on the worker's own host may give it arguments or variables. Put them in a profile there."
        raise RogerError("forbidden", text)
    answer = await _ask_host(tx, op.SPAWN.name, request, request.id)
    return answer if isinstance(answer, Blocked) else Workers(workers=answer)


async def peek(tx: Tx, request: AboutWorker) -> Worker | Blocked[Any]:
    answer = await _ask_host(tx, op.PEEK.name, request)
    return answer if isinstance(answer, Blocked) else answer[0]


async def stop(tx: Tx, request: AboutWorker) -> Worker | Blocked[Any]:
    answer = await _ask_host(tx, op.STOP.name, request)
    return answer if isinstance(answer, Blocked) else answer[0]


async def _ask_host(
    tx: Tx, operation: str, request: Spawn | AboutWorker, chosen_id: str | None = None
) -> list[Worker] | Blocked[Any]:
    """Store a request when this first runs, and block until its host has answered."""
    request_id = chosen_id or tx.origin.call or ids.mint()
    row = await tx.db.fetchrow("SELECT * FROM worker_requests WHERE id = $1", request_id)
    row = row or await _add(tx, request_id, operation, request)
    if (row["sender"], row["operation"]) != (callers.named(tx), operation):
        raise RogerError("key_conflict", "That ID is another request's. Leave it out.")
    if row["answer"] is None:
        outcome = "may still be at it: peek at the worker before you try again" if row["taken"] else "nothing was done"
        silence = RogerError("unavailable", f"The host {row['host']} did not answer in time, and {outcome}.")
        return Blocked([topics.worker_answer(request_id)], silence, clean_up=partial(_forget, request_id))
    answer = wire.load(WorkerAnswer, row["answer"])
    if answer.error:
        raise RogerError(answer.error.code, answer.error.message, answer.error.details)
    return answer.workers


async def _add(tx: Tx, request_id: str, operation: str, request: Spawn | AboutWorker) -> Row:
    caller, host = await callers.current(tx), request.host or tx.origin.host
    if isinstance(request, AboutWorker) and not request.host:
        worker = await _on_the_board(tx, request.who, caller)
        host, request = worker.host, replace(request, who=worker.address)
    await _require_reachable(tx, host)
    stored, task = wire.encode(request).decode(), request.task if isinstance(request, Spawn) else None
    tx.changed.add(topics.worker_requests(host))
    row = await tx.db.fetchrow(
        _ADD, request_id, host, callers.named(tx), caller.workspace, operation, stored, task, float(request.timeout)
    )
    assert row is not None
    return row


async def _on_the_board(tx: Tx, who: str, caller: CallingSession) -> Session:
    try:
        return await profiles.session(tx, await lookup.resolve(tx, who, caller, ended=True))
    except RogerError as error:
        if error.code != "unknown_recipient":
            raise
        raise RogerError("not_found", f"{error.message} If it is not on the board yet, name its host.") from None


async def _require_reachable(tx: Tx, host: str) -> None:
    reachable = {row["name"]: row["reachable"] for row in await tx.db.fetch(_HOSTS)}
    if host not in reachable:
        raise RogerError("not_found", f"There is no host {host}. The hosts are {', '.join(list(reachable)[:20])}.")
    if not reachable[host] and host != tx.origin.host:
        raise RogerError("unavailable", f"The host {host} is away, so nothing was done. Try again when it is back.")


async def _forget(request_id: str, tx: Tx) -> None:
    """Delete a request that nobody waits for, with any screen in its answer, unless a worker may need its task."""
    await tx.db.execute("DELETE FROM worker_requests WHERE id = $1 AND (task IS NULL OR NOT taken)", request_id)
    await tx.db.execute("UPDATE worker_requests SET answer = NULL WHERE id = $1", request_id)


async def take(tx: Tx, _: object) -> WorkerRequests:
    requests = []
    for row in await tx.db.fetch(_TAKE, tx.origin.host):
        asked = {row["operation"]: wire.load(op.OPERATIONS[row["operation"]].request, row["request"])}
        requests.append(WorkerRequest(id=row["id"], workspace=row["workspace"], seconds=row["seconds"], **asked))
        tx.changed.add(topics.worker_answer(row["id"]))
    return WorkerRequests(requests=requests)


async def answer(tx: Tx, request: WorkerAnswer) -> Done:
    if not (request.workers or request.error):
        raise wire.invalid("An answer needs workers or an error.", "workers")
    await tx.db.execute(
        "UPDATE worker_requests SET answer = $3 WHERE id = $1 AND host = $2 AND due_at > clock()",
        *(request.id, tx.origin.host, wire.encode(request).decode()),
    )
    tx.changed.add(topics.worker_answer(request.id))
    return Done()


async def drop_old(tx: Tx) -> int:
    return int(await tx.db.fetchval(_DROP_OLD, float(_FIRST_TASK_SECONDS)))
