"""Links that are cut, half open, slow or partitioned, answers that are lost, and a LISTEN connection that dies."""

import asyncio

from tests.faults.deck import fault
from tests.faults.programs import eventually


@fault("cut a host's links", "daemons")
@fault("cut a replica's links to Postgres", "replicas")
async def cut(turn):
    await asyncio.sleep(turn.rng.uniform(0, 0.5))
    return turn.target.relay.cut()


@fault("leave a host's links half open", "daemons", None, lingers=True)
@fault("leave a replica's links to Postgres half open", "replicas", None, lingers=True)
@fault("silence a LISTEN connection", "replicas", "listen", lingers=True)
async def silence(turn, subject):
    """This is never undone: only the fleet's own timeouts end it."""
    links = [link for link in turn.target.relay.links if subject in (None, link.subject) and not link.silent]
    for link in links:
        link.silent = True
    return bool(links) and await eventually(lambda: any(link.swallowed for link in links))


@fault("cut a LISTEN connection", "replicas")
async def cut_listener(turn):
    links = [link for link in turn.target.relay.links if link.subject == "listen" and not link.silent]
    for link in links:
        link.cut()
    return bool(links)


@fault("slow a host's links", "daemons", 0.4)
@fault("slow a replica's links to Postgres", "replicas", 0.05)
async def slow(turn, most):
    relay = turn.target.relay
    relay.delay = turn.rng.uniform(most / 4, most)
    try:
        return await _hinder(turn)
    finally:
        relay.delay = 0


@fault("partition a host", "daemons")
@fault("partition a replica from Postgres", "replicas")
async def partition(turn):
    with turn.target.relay.partitioned():
        return await _hinder(turn)


async def _hinder(turn):
    relay = turn.target.relay
    before = relay.hindered
    took_effect = await eventually(lambda: relay.hindered > before)
    await asyncio.sleep(turn.seconds())
    return took_effect


@fault("lose the answer to sends", "daemons", "sends answered")
@fault("lose the answer to a report", "daemons", "report answered")
@fault("lose the answer to a claim", "daemons", "claim answered")
@fault("lose the answer to a release", "daemons", "release answered")
@fault("lose the answer to a cancel", "daemons", "cancel answered")
@fault("lose Postgres's answer to a commit", "replicas", "mail committed")
async def lose_answer(turn, moment):
    async def act(link):
        link.cut()
        return True

    return await turn.target.relay.at(moment, act)
