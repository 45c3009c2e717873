"""A run: rounds of overlapping faults under traffic, each followed by a wait for the fleet to drain by itself."""

import asyncio
import json
import random
import time
from collections import Counter
from contextlib import suppress

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_wilco.channel import Channel
from tests.faults import deck
from tests.faults.kinds import databases, links, machines, sessions, signals, workers  # noqa: F401 (they fill the deck)
from tests.faults.ledger import Ledger
from tests.faults.postgres import AWAY
from tests.faults.programs import eventually

KINDS = deck.KINDS
_TRIES = 80  # on a busy machine, only one try in five meets a cancel
_STEADY_SECONDS = 1

_FINAL = """
    SELECT m.id::text, d.recipient, d.seq, d.state, d.evidence, d.priority, t.state AS task,
           d.head || m.tail AS envelope
    FROM messages m JOIN deliveries d ON d.message_id = m.id LEFT JOIN tasks t USING (id)
"""
_UNSETTLED = "SELECT count(*) FROM deliveries WHERE settled_at IS NULL AND recipient LIKE 'agent-%'"
_JOBS = "SELECT id::text, state, owner, reason, lost_attempts, former_owners FROM tasks WHERE queue IS NOT NULL"
# A host that has lost its SQLite file cannot report the exit of a session that it has forgotten.
_AWAITS_AN_EXIT = """
    SELECT true FROM presence WHERE NOT exited AND live_until_up < uptime() AND session IN (
        SELECT owner FROM open_tasks WHERE queue IS NOT NULL UNION SELECT owner FROM claims WHERE stop IS NOT NULL)
"""
_UNFINISHED_JOBS = "SELECT count(*) FROM unfinished_tasks WHERE queue IS NOT NULL"
# What is left with a former holder of the role is for the checker to find.
_OWED_BY_THE_ROLE = """
    SELECT undelivered + (SELECT count(*) FROM open_tasks WHERE owner = s.id) FROM session_states s
    WHERE alias = 'builder'
"""


class Run:
    def __init__(self, stage, *, lanes=3, longest=1.5, patience=200):
        self.stage, self._lanes, self._longest, self._patience = stage, lanes, longest, patience
        self._rng, self._busy = random.Random(stage.seed), set()
        self.faults = Counter()

    async def round(self, names):
        """Each of these faults is tried until it takes effect. Returns whether the fleet then drained."""
        hand = self._rng.sample(names, len(names))
        hand = [(KINDS[name], self._rng.getrandbits(64), 1) for name in hand]
        hand.sort(key=lambda card: not card[0].lingers)
        self.stage.start_traffic()
        await asyncio.sleep(1)
        async with asyncio.TaskGroup() as group:
            for _ in range(self._lanes):
                group.create_task(self._play(hand))
        await asyncio.sleep(1)  # mail that is sent after the last fault must get through too
        self.stage.stop_traffic()
        return await self._drain()

    async def _play(self, hand):
        while hand:
            if not (card := next((card for card in hand if self._free(card[0].on)), None)):
                await asyncio.sleep(0.05)
                continue
            hand.remove(card)
            kind, seed, tries = card
            rng = random.Random(seed)
            if not await self._inflict(kind, rng.choice(self._free(kind.on)), rng) and tries < _TRIES:
                hand.append((kind, seed + 1, tries + 1))

    def _free(self, on):
        if on == "postgres":
            return [] if on in self._busy else [self.stage.primary]
        return [target for target in getattr(self.stage, on) if self._busy.isdisjoint(_places(on, target))]

    async def _inflict(self, kind, target, rng):
        stage, began, places = self.stage, time.monotonic(), _places(kind.on, target)
        self._busy |= places
        took_effect = bool(await kind.act(deck.Turn(stage, target, rng, self._longest)))
        facts = {"name": kind.name, "target": target.name, "on_link": kind.module == links.__name__}
        facts |= {"on": kind.on, "lingers": kind.lingers}
        stage.history.record("fault", began=began, took_effect=took_effect, **facts)
        self.faults[kind.name] += took_effect
        if kind.on != "agents":
            await eventually((stage.primary if kind.on == "postgres" else target).answers, 30)
        self._busy -= places
        return took_effect

    async def _drain(self):
        began = troubled = time.monotonic()
        patience = self._patience
        while troubled - began <= patience:
            if backlog := await self._backlog():
                troubled = time.monotonic()
                if troubled - began > self._patience and await self._awaits_an_exit():
                    patience = 2 * self._patience + limits.OUT_OF_REACH_SECONDS
            elif time.monotonic() - troubled >= _STEADY_SECONDS:
                break
            await asyncio.sleep(0.2)
        self.stage.history.record("drain", seconds=troubled - began, backlog=backlog)
        return not backlog

    async def _awaits_an_exit(self):
        with suppress(*AWAY):
            return await self.stage.primary.value(_AWAITS_AN_EXIT)

    async def _backlog(self):
        stage = self.stage
        if len(list(stage.folder.glob("resting/*"))) < 2 * len(stage.agents) + len(stage.planners):
            return "an agent still waits for a verdict"
        for program in (*stage.replicas, *stage.agents, *stage.holders, *stage.workers):
            if not await program.answers():
                return f"{program.name} is not in service"
        for daemon in stage.daemons:
            if not (health := await daemon.answers()) or not health["online"] or health["queued"]:
                return f"{daemon.name}: {health}"
        with suppress(*AWAY):
            if owed := await stage.primary.value(_OWED_BY_THE_ROLE):
                return f"the role has {owed} messages and tasks to deal with"
            if unfinished := await stage.primary.value(_UNFINISHED_JOBS):
                return f"{unfinished} jobs have not ended"
            unsettled = await stage.primary.value(_UNSETTLED)
            return f"{unsettled} deliveries are unsettled" if unsettled else None
        return "Postgres is away"

    async def finish(self):
        """Writes down every delivery as Postgres has it, and what senders are told when they ask.

        They ask about all that was not plainly delivered, and about a sample of the rest.
        """
        folder, rows = self.stage.folder, [dict(row) for row in await self.stage.primary.rows(_FINAL)]
        delivered = {row["id"] for row in rows} - {row["id"] for row in rows if row["state"] != "delivered"}
        promised = Ledger(folder).promised
        asked = [send for send in promised if send.id not in delivered or self._rng.random() < 0.02]
        statuses = await asyncio.to_thread(self._ask, asked)
        jobs = [dict(row) for row in await self.stage.primary.rows(_JOBS)]
        (folder / "final.json").write_text(json.dumps({"deliveries": rows, "statuses": statuses, "jobs": jobs}))

    def _ask(self, sends):
        statuses = {}
        for agent in self.stage.agents:
            with Channel({"session": agent.name}, str(agent.daemon.config)) as line:
                for send in (send for send in sends if send.session == agent.name):
                    statuses[send.id] = status = _status(line, send)
                    # A refusal that a restore forgot is known to that host alone, which its sender may have left.
                    if status["state"] is None and send.host != agent.daemon.name:
                        with Channel({"script": "asker"}, str(self.stage.folder / f"{send.host}.json")) as former:
                            statuses[send.id] = _status(former, send)
        return statuses


def _places(on, target):
    """What a fault keeps other faults away from.

    A worker's includes its daemon: one that lost its SQLite file just then would never report the worker's death, and
    the job would take ten minutes to return.
    """
    return {on} if on == "postgres" else {target, target.daemon} if on == "workers" else {target}


def _status(line, send):
    try:
        return line.call("status", {"id": send.id})
    except RogerError as error:
        return {"state": None, "reason": error.message}
