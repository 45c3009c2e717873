import json
import re

import pytest

from roger_contract.tools import TOOLS
from tests.rig.waiting import until
from tests.support.cases import on_one_fleet


def use(agent, name, budget=None, **arguments):
    result = agent.tool(f"roger_{name}", arguments, budget=budget)
    answer = json.loads(result.text.split("\n")[0])
    assert result.failed == ("error" in answer)
    return answer


def test_a_task_from_start_to_finish(alice, bob):
    task = use(alice, "send", to="bob", body="build it", task=True, claims=["path:src"], subject=None, type="")
    assert (task["state"], task["task"]["state"]) == ("accepted", "open")
    bob.save(bob.tool("roger_inbox", {"wait": 30}).text, role="tool")
    assert "No mail" in bob.tool("roger_inbox").text
    assert use(alice, "message", id=task["id"], action="status")["evidence"] == "transcript"
    assert use(bob, "inbox", action="check", limit=5)["needsMe"][0]["id"] == task["id"]
    assert use(alice, "claim", action="check", keys=["path:src/a.py"])["conflicts"][0]["claim"]["owner"] == "bob@app"
    assert use(bob, "claim", action="release", keys="path:src")["released"] == ["path:src"]
    result = use(bob, "reply", id=task["id"][-8:], body="built", move="result")

    waited = alice.tool("roger_wait", {"ids": [task["id"]]}).text
    assert json.loads(waited.split("\n")[0])["outcome"] == "finished"
    assert alice.receive(again_after=60).offers == []  # a hook that runs before the transcript is written
    alice.save(waited, role="tool")
    bob.sees(result["id"], "delivered")
    assert [m["body"] for m in use(bob, "message", id=result["id"], action="thread")["messages"]] == [
        "build it",
        "built",
    ]


@pytest.mark.parametrize("tool", ["roger_wait", "roger_inbox"])
@pytest.mark.parametrize("turn_is_over", [True, False])
def test_a_result_that_may_never_reach_the_model_uses_up_no_wake(alice, bob, tool, turn_is_over):
    task = alice.send("bob", "build it", task=True).id
    alice.activity("idle" if turn_is_over else "working")
    result = bob.reply(task, "built", move="result").id
    assert "built" in alice.tool(tool, {"ids": [task]} if tool == "roger_wait" else {"wait": 30}).text
    until(lambda: alice.verify().count, "the result")
    alice.activity("idle")
    assert [offer.id for offer in alice.receive(moment="idle", again_after=600, peek=True).offers] == [result]
    alice.activity("working")
    assert [offer.id for offer in alice.receive(again_after=600).offers] == [result]


def test_a_wait_acknowledges_nothing_for_a_token_session(fleet, bob):
    client = fleet.agent("mcp", transcript=None)
    task = client.send("bob", "build it", task=True).id
    result = bob.reply(task, "built", move="result").id
    assert "stays in your inbox" in client.tool("roger_wait", {"ids": [task]}).text
    assert [lease.id for lease in client.fetch(wait=30).messages] == [result]


def test_identity_board_and_entity(alice, bob):
    me = use(alice, "identity", displayName="[[0:FLEET]]", rank=1, alias="lead")
    assert (me["alias"], me["rank"], me["entities"][0]["label"]) == ("lead", 1, "FLEET")
    assert use(bob, "entity", label="fleet", type=9)["type"] == 0
    assert bob.tool("roger_identity", {"archived": "false"}).failed
    assert use(bob, "identity", archived=True)["standing"] == "archived"
    assert [s["alias"] for s in use(bob, "board", action="peers")["sessions"]] == ["lead"]


def test_a_token_session_fetches_and_acks(fleet, alice):
    client = fleet.agent("mcp", transcript=None)
    sent = alice.send("mcp", "hello")
    [message] = use(client, "inbox", wait=30)["messages"]
    assert (message["id"], message["body"], bool(message["claimExpiresAt"])) == (sent.id, "hello", True)
    acked = use(client, "ack", claimTokens=[message["claimToken"], "nope"])
    assert (acked["acked"], acked["rejected"][0]["reason"]) == ([message["claimToken"]], "unknown_token")


def test_a_long_message_is_read_in_parts_that_are_evidence(alice, bob):
    sent, offset = alice.send("bob", '"é\n' * 10_000), 0
    until(lambda: bob.verify().count, "the message")
    while offset is not None:
        text = bob.tool("roger_message", {"id": sent.id, "offset": offset}, budget=9000).text
        assert len(text.encode()) <= 9000
        bob.save(text, role="tool")
        offset = (found := re.search(r"and offset (\d+)\.$", text)) and int(found[1])
    bob.verify()
    alice.sees(sent.id, "delivered")


def test_a_result_that_does_not_fit_is_cut_and_says_so(alice):
    alice.claim([f"key-{n}" for n in range(100)])
    text = alice.tool("roger_board", budget=2000).text
    assert len(text) <= 2000
    assert json.loads(text)["cut"]


@on_one_fleet(
    ("name", "arguments", "advice"),
    [
        ("send", {"to": "zzz", "body": "x"}, "roger_board with action peers"),
        ("send", {"to": "alice", "text": "x"}, "It takes to, body"),
        ("send", {"to": "alice", "body": "x", "wait": "long"}, "wait"),
        ("reply", {"body": "x"}, "needs id"),
        ("message", {"id": "abcdef12", "action": ["x"]}, "use one of read"),
        ("nonsense", {}, ", ".join(TOOLS)),
    ],
)
def test_an_error_says_what_to_do_next(alice, name, arguments, advice):
    assert advice in use(alice, name, **arguments)["error"]["message"]
    assert alice.mailbox() == []
