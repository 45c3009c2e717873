"""SIGKILL and SIGSTOP of each program: at random, and on both sides of each commit."""

import asyncio
import os
from contextlib import suppress
from signal import SIGCONT, SIGKILL, SIGSTOP

import psutil

from tests.faults.deck import fault
from tests.faults.programs import eventually, is_stopped
from tests.faults.shim import AFTER, BEFORE, MIDWAY, SYNC, WRITE
from tests.rig.processes import is_alive

_VICTIMS = {"replicas": "a replica", "daemons": "a daemon", "agents": "an adapter", "postgres": "Postgres"}
_CALLS = [
    ("postgres", "syncs its WAL", SYNC, "/pg_wal/0"),
    ("daemons", "syncs SQLite", SYNC, "host.sqlite-wal"),
    ("daemons", "syncs a transcript", SYNC, "/agent-"),
    ("daemons", "writes its journal", WRITE, "/journal/"),
    ("agents", "writes its transcript", WRITE, "/transcripts/"),
]
_MESSAGES = [
    ("replicas", "before it commits mail", ["mail committing"]),
    ("replicas", "after it commits mail", ["mail committed"]),
    ("replicas", "around another commit", ["other committing", "other committed"]),
    ("daemons", "once its sends are committed", ["sends answered"]),
    ("daemons", "once its report is committed", ["report answered"]),
    ("agents", "once its host's sends are committed", ["sends answered"]),
]


async def at_random(turn, number):
    await asyncio.sleep(turn.rng.uniform(0, 0.5))
    return await _strike(turn, number)


async def at_message(turn, number, moments):
    async def act(link):
        took_effect = await _strike(turn, number)
        if number == SIGKILL and relay is getattr(turn.target, "relay", None):
            link.cut()  # what was held back died with it
        return took_effect

    relay = getattr(turn.target, "daemon", turn.target).relay
    return await relay.at(turn.rng.choice(moments), act)


async def at_call(turn, number, call, path, moment):
    orders = turn.target.orders
    with orders.armed(call, path, moment, number):
        await eventually(lambda: orders.hits)
    await asyncio.sleep(0.05)
    if not orders.hits:
        return False
    if number == SIGKILL:
        return await eventually(lambda: _is_dead(orders.pid))
    await asyncio.sleep(turn.seconds())
    if stopped := is_stopped(orders.pid):
        os.kill(orders.pid, SIGCONT)
    return stopped


async def _strike(turn, number):
    return turn.target.kill() if number == SIGKILL else await turn.target.freeze(turn.seconds())


def _is_dead(pid):
    with suppress(psutil.NoSuchProcess):
        return not is_alive(psutil.Process(pid))
    return True


for verb, number in {"kill": SIGKILL, "stop": SIGSTOP}.items():
    for on, victim in _VICTIMS.items():
        fault(f"{verb} {victim}", on, number)(at_random)
    for on, when, moments in _MESSAGES:
        fault(f"{verb} {_VICTIMS[on]} {when}", on, number, moments)(at_message)
    for on, deed, call, path in _CALLS:
        for when, moment in {"before": BEFORE, "after": AFTER}.items():
            fault(f"{verb} {_VICTIMS[on]} {when} it {deed}", on, number, call, path, moment)(at_call)
fault("kill an adapter in the middle of a record", "agents", SIGKILL, WRITE, "/transcripts/", MIDWAY)(at_call)
fault("kill a daemon in the middle of a journal entry", "daemons", SIGKILL, WRITE, "/journal/", MIDWAY)(at_call)
