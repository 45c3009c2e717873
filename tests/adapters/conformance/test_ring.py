"""A task goes round every real harness, from host to host, and the results come back the other way."""

import json

import pytest

from tests.adapters.conformance.driver import real
from tests.rig.replies import Call
from tests.rig.waiting import TIMEOUT

pytestmark = [pytest.mark.extended, pytest.mark.timeout(15 * TIMEOUT)]


class Link:
    """The model of one agent. It hands its task on, and adds its name to the result that comes back."""

    def __init__(self, name, successor):
        self.name, self.successor, self.task = name, successor, None

    def __call__(self, request):
        lines = [line for text in request.new for line in text.split("\n") if line.startswith('{"id"')]
        for message in (json.loads(line) for line in lines if '"sentAt"' in line):
            if message.get("move") == "result":
                return Call(
                    "roger_reply", {"id": self.task, "move": "result", "body": f"{self.name} {message['body']}"}
                )
            self.task = message["id"]
            return Call("roger_send", {"to": self.successor, "body": message["body"], "task": True})
        return "ok"


def test_a_task_goes_round_all_seven_harnesses_and_each_hop_is_delivered_by_transcript(installed, peer, fleet):
    kinds = real()
    names = [kind.name for kind in kinds]
    assert len(names) == 7
    agents = []
    for number, (kind, successor) in enumerate(zip(kinds, [*names[1:], "peer"], strict=True)):
        agent = installed(kind, "ab"[number % 2], env={"ROGER_WILCO_ALIAS": kind.name})
        agent.start()
        peer.finds(agent, "idle")
        agent.model.script = Link(kind.name, successor)
        agents.append(agent)

    first = peer.send(names[0], "Say who you are.", task=True).id
    for agent in agents:
        agent.model.wait("Say who you are.")
    [last] = peer.expect()
    assert (last["from"], last["body"]) == (agents[-1].address, "Say who you are.")
    peer.reply(last["id"], "peer", move="result")
    for agent in reversed(agents):
        agent.model.wait('"move":"result"')
    assert peer.wait([first], timeout=TIMEOUT).messages[0].answer.body == " ".join([*names, "peer"])

    for agent in agents:
        hops = fleet.sql("SELECT message_id FROM deliveries WHERE recipient = $1", agent.session_id)
        assert len(hops) == 2, f"{agent.name} gets its task and one result"
        peer.sees_delivered(agent, *(str(hop["message_id"]) for hop in hops))
        assert agent.evidence == "transcript"
