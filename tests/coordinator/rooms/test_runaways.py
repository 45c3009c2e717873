"""Agents that answer everything that wakes them must come to rest. docs/rooms.md states these bounds."""

import json

import pytest

from roger_contract.limits import MINUTE
from tests.rig.waiting import until


def run(fleet, agents, answer, seconds_a_turn=0):
    """Have each agent answer every message that wakes it, and the last one that it is shown, whatever its guidance.

    Returns the number of wakes until no agent is woken any more, even after the cooldowns have passed.
    """
    wakes, rested = 0, False
    while True:
        woken = [
            agent
            for agent in agents
            if any(m.priority != "quiet" for m in agent.inbox(pending=True, limit=200).messages)
        ]
        if not woken and rested:
            return wakes
        if (rested := not woken) or seconds_a_turn:
            fleet.advance(2 * MINUTE if rested else seconds_a_turn)
        for agent in woken:
            mail = until(lambda agent=agent: (mail := agent.receive(moment="idle")).offers and mail, "the wake")
            agent.save(mail.text)
            agent.verify()
            wakes += 1
            assert wakes < 1000, "they never come to rest"
            seen = [m for offer in mail.offers if (m := json.loads(offer.line)).get("type") != "notice"]
            for message in seen:
                if message.get("priority") != "quiet" or message is seen[-1]:
                    answer(agent, message)


def reply(agent, message):
    agent.reply(message["id"], f"Good point about {message['id'][-8:]}. What else?")


def team(fleet, size, **settings):
    agents = [fleet.agent(f"a{n}", host="ab"[n % 2]) for n in range(size)]
    for agent in agents:
        agent.room_join("dev")
    agents[0].room_set("dev", **settings)
    return agents


@pytest.mark.parametrize("seconds", [0, 20], ids=["fast", "slow"])
@pytest.mark.parametrize(("to", "most"), [("a1", 60), ("#dev", 12)], ids=["direct", "room"])
def test_a_pair_comes_to_rest(fleet, to, most, seconds):
    agents = team(fleet, 2)
    agents[0].send(to, "@a1 what do you think?")
    assert run(fleet, agents, reply, seconds) == most
    assert [guard.guard for guard in agents[0].board().guards] == ["loop"]


@pytest.mark.parametrize(("room", "most"), [(None, 92), ("#dev", 20)], ids=["direct", "room"])
@pytest.mark.extended
def test_a_ring_of_three_comes_to_rest(fleet, room, most):
    agents = team(fleet, 3)

    def pass_on(agent, _):
        name = f"a{(agents.index(agent) + 1) % 3}"
        agent.send(room or name, f"@{name} over to you")

    pass_on(agents[0], None)
    assert run(fleet, agents, pass_on, 5) == most
    assert [[m.type for m in agent.mailbox()].count("notice") for agent in agents] == [1, 1, 1]


@pytest.mark.extended
@pytest.mark.timeout(600)
def test_ten_in_a_room_that_allows_all_bots_come_to_rest(fleet):
    agents, person = team(fleet, 10, allow_bots="all"), fleet.host("a").client(person=True)
    person.room_join("dev")
    person.send("#dev", "What does everybody think?")
    agents[0].send("#dev", "/poll everybody, please answer")

    assert 10 < run(fleet, agents, reply, 20) <= 250
    assert "loop" in {guard.guard for guard in person.board().guards}


@pytest.mark.policy(sends_per_minute=1000)
@pytest.mark.extended
@pytest.mark.parametrize("to", ["direct", "#dev"])
def test_a_productive_exchange_of_200_steps_is_never_stopped(fleet, to):
    agents = team(fleet, 2)
    for step in range(200):
        asker, worker = agents[:: 1 if step % 5 else -1]
        name = f"a{agents.index(worker)}"
        task = asker.send(name if to == "direct" else to, f"@{name} step {step}", task=True)
        moves = [worker.reply(task.id, f"{move} {step}", move=move) for move in ("ack", "result")]
        assert {sent.state for sent in (task, *moves)} == {"accepted"}
    assert agents[0].board().guards == []
    assert fleet.sql("SELECT FROM messages WHERE type = 'notice'") == []
