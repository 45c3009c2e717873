"""What a model is shown besides its mail, and how many characters that costs."""

import json
import os
import re
import subprocess

import pytest

import roger_wilco
from roger_contract.models.local import Hello
from roger_contract.signals import AUTHORITY, MEANINGS
from roger_contract.wake_line import WAKE_LINE
from roger_hostd.sessions import guidance
from tests.rig.waiting import until

BODY = "hello there"
MAIL, TASK = guidance.LESSONS[guidance.MAIL], guidance.LESSONS[guidance.TASK]
LONG_NAME = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7|fleet:")  # the start of a UUID, or of an address


@pytest.fixture
def agent(fleet, alice):
    """A session as an adapter registers it."""
    return fleet.agent("worker", "b", harness="some-harness")


def added(sender, agent, to="worker", **options):
    """Deliver a message, and return all that was shown but its envelope."""
    sent = sender.send(to, BODY, **options)
    mail = agent.receive(wait=30)
    agent.save(mail.text)
    until(lambda: sender.status(sent.id).state == "delivered", "the evidence")
    [offer] = mail.offers
    return mail.text.replace(offer.line, "")


def use(agent, name, **arguments):
    result = agent.tool(f"roger_{name}", arguments)
    assert not result.failed, result.text
    return result.text


def test_the_tool_list_is_under_7500_characters_and_advertises_nothing_as_ignored():
    listed = [
        {"name": f"mcp__roger__{tool['name']}", "description": tool["description"], "input_schema": tool["inputSchema"]}
        for tool in roger_wilco.tools()
    ]
    text = json.dumps(listed, separators=(",", ":"), ensure_ascii=False)
    assert len(text) < 7500
    assert "ignored" not in text.lower()


@pytest.mark.parametrize("count", [0, 1, 7, 10_000])
@pytest.mark.parametrize("name", ["a@b", f"{'a' * 40}@{'w' * 64}"])
def test_a_greeting_and_the_first_lesson_are_under_400_characters_however_many_are_there(name, count):
    text = guidance.greeting(name, [f"{number:040}" for number in range(count)])
    assert len(f"{text}\n{MAIL}\n") < 400
    assert name in text


def test_the_first_message_brings_the_greeting_and_later_ones_add_at_most_60_characters(alice, agent):
    first = added(alice, agent)
    assert first.startswith("Roger-Wilco: you are worker@app. Also here: alice. Answer mail with roger_reply")
    assert (len(first) < 400, first.count(AUTHORITY)) == (True, 1)
    agent.host.stop(), agent.host.start()
    for sender in (alice, alice.host.client(Hello(person=True, workspace="app"))):
        later = added(sender, agent)
        assert len(WAKE_LINE + later) <= 60  # with the line that wakes Codex
        assert later.split("\n")[0], "an envelope must not be the first line"


def test_a_greeting_wakes_nobody_ends_no_wait_and_comes_once_with_the_first_prompt(agent):
    assert agent.verify().waking == 0
    assert agent.receive(moment="idle").text == agent.receive(wait=0.01).text == agent.receive(peek=True).text == ""
    assert "worker@app" in agent.receive().notes[0]
    assert agent.receive().text == ""


def test_a_program_that_names_no_harness_is_greeted_only_with_mail(alice, bob):
    assert bob.receive().text == ""
    assert "you are bob@app" in added(alice, bob, "bob")
    assert "you are" not in added(alice, bob, "bob")


def test_without_the_coordinator_a_greeting_names_the_hosts_own(fleet, agent, bob):
    fleet.stop_coordinator()
    assert "Also here: bob." in agent.receive().text


def test_guidance_comes_when_it_first_applies(alice, agent):
    assert TASK not in added(alice, agent, data={"task": {}})
    assert [TASK in added(alice, agent, task=True) for _ in range(2)] == [True, False]
    alice.room_join("dev"), agent.room_join("dev"), alice.room_set("dev", allow_bots="all")
    first, second = (added(alice, agent, "#dev") for _ in range(2))
    assert (first.strip(), second.strip()) == (MEANINGS["room_event"], "Roger-Wilco mail:")


def test_guidance_is_not_lost_with_an_offer_that_was_dropped_or_recalled(alice, agent):
    sent = alice.send("worker", BODY)
    assert MAIL in agent.receive(wait=30).text
    assert MAIL in agent.receive().text
    alice.cancel(sent.id)
    until(lambda: not agent.verify().count, "the recall")
    assert MAIL in added(alice, agent)


def test_a_command_uses_up_no_guidance(alice, agent):
    alice.send("worker", BODY)
    until(lambda: agent.verify().count, "the message")
    agent.save(agent.host.roger("receive", "--session", agent.id).stdout)
    assert re.match(f"Roger-Wilco: you are.*\n{re.escape(MAIL)}", added(alice, agent))


@pytest.mark.parametrize("loss", ["remind", "rewound", "cleared"])
def test_all_is_said_again_once_after_the_context_is_lost(fleet, alice, agent, loss):
    added(alice, agent)
    session = None if loss == "cleared" else agent.id
    agent = fleet.agent(None, "b", session=session, harness="some-harness", **{loss: True})
    agent.host.stop(), agent.host.start()
    alice.send("worker", BODY)
    until(lambda: agent.verify().count, "the message")
    agent.save(text := agent.receive().text)
    assert [text.count(words) for words in ("you are worker@app", "Also here: alice.", AUTHORITY)] == [1, 1, 1]
    assert len(added(alice, agent)) <= 60


def test_a_resumed_conversation_is_not_greeted_again(fleet, alice):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as harness:
        agent = fleet.agent("worker", "b", harness="some-harness", pid=harness.pid)
        added(alice, agent)
    agent = fleet.agent(None, "b", session=agent.id, harness="some-harness", pid=os.getpid(), remind=True)
    assert not re.search("Also here|authority", agent.receive().text + added(alice, agent))


def test_a_quiet_note_names_the_latest_mail_that_was_taken_back_and_no_task(fleet, alice, agent):
    def deliver(count, **options):
        sent = [alice.send("worker", BODY, **options).id for _ in range(count)]
        until(lambda: agent.verify().count == count, "the mail")
        agent.save(agent.receive().text)
        assert agent.verify().count == 0
        return [each[-8:] for each in sent]

    def note(since):
        fleet.agent(None, "b", session=agent.id, taken_back_since=since)
        assert not agent.receive(moment="idle").notes
        return "".join(agent.receive().notes)

    earlier, since = deliver(9), fleet.host("b").parts.clock()
    deliver(1, task=True)
    assert note(since) == ""
    later = deliver(2)
    assert note(since).endswith(f"this mail: {', '.join(later)}. Read what it lacks with roger_message.")
    assert re.search(f"this mail: {', '.join(earlier[1:] + later)}\\. .* has earlier mail", note(0))


def test_the_smallest_budget_holds_and_what_did_not_fit_comes_later(alice, agent):
    alice.send("worker", "x" * 3000, task=True)
    texts = [agent.receive(budget=1000, wait=30).text]
    while texts[-1]:
        agent.save(texts[-1])
        texts.append(agent.receive(budget=1000).text)
    assert max(len(text.encode()) for text in texts) <= 1000
    assert ["".join(texts).count(words) for words in ("you are worker", AUTHORITY, TASK, "are parts")] == [1] * 4


def test_an_mcp_client_is_greeted_by_its_first_call_and_told_each_thing_once(fleet, alice):
    client = fleet.agent("worker", "b", harness="mcp", transcript=None)
    assert "you are worker@app. Also here: alice." in json.loads(use(client, "board"))["notes"][0]
    fetched = []
    for _ in range(2):
        alice.send("worker", BODY)
        fetched.append(json.loads(use(client, "inbox", wait=30)))
    assert [sorted(each) for each in fetched] == [["advice", "messages"], ["messages"]]
    assert ["poll" in use(client, "inbox") for _ in range(2)] == [True, False]


@pytest.mark.parametrize("priority", [None, "normal"])
def test_an_ack_and_progress_that_the_result_has_overtaken_are_not_shown(alice, agent, priority):
    task = agent.send("alice", "build it", task=True).id
    moves = [alice.reply(task, "on it", move=move, priority=priority).id for move in ("ack", "progress")]
    agent.expect(2)
    result = alice.reply(task, "built", move="result").id
    offered = until(lambda: (ids := [o.id for o in agent.receive().offers]) and result in ids and ids, "the result")
    assert offered == [result]
    assert {(status.state, status.reason) for status in map(alice.status, moves)} == {
        ("expired", "its task has closed")
    }
    assert len(agent.thread(task).messages) == 4


def test_a_wait_does_not_repeat_what_the_transcript_has_unless_the_context_was_lost(fleet, alice, agent):
    task = agent.send("alice", "build it", task=True).id
    alice.reply(task, "half way", move="progress")
    result = alice.reply(task, "it is built", move="result").id
    agent.save(first := use(agent, "wait", ids=[task]), role="tool")
    assert ("it is built" in first, "half way" in first) == (True, False)
    alice.sees(result, "delivered")
    again = use(agent, "wait", ids=[task])
    assert ("it is built" in again, result[-8:] in again, '"succeeded":true' in again) == (False, True, True)
    fleet.agent(None, "b", session=agent.id, remind=True)
    assert "it is built" in use(agent, "wait", ids=[task])


def test_results_have_aliases_and_short_ids_which_the_tools_take_back(fleet, alice, agent, bob):
    fleet.agent("far", workspace="elsewhere").room_join("dev"), alice.room_join("dev")
    results = []

    def result(name, **arguments):
        results.append(use(agent, name, **arguments))
        return json.loads(results[-1].split("\n")[0])

    task = result("send", to="alice", body="mend [[Parser]]", task=True, claims=["path:src"])["id"]
    result("send", to="bob", body="test it", after=[task])
    owner = result("message", action="status", id=task)["task"]["owner"]
    result("send", to=owner, body=BODY)
    alice.reply(task, "which one?", priority="quiet")
    result("reply", id=result("inbox", action="history")["messages"][0]["id"], body="this one")
    assert sorted(result("send", to="*", body=BODY)["sent"]) == ["alice@app", "bob@app"]
    result("room", action="join", room="dev", allowBots="all")
    post = result("send", to="#dev", body=BODY)
    assert sorted(post["sent"]) == ["alice@app", "far@elsewhere"]
    result("room", action="react", id=post["id"])
    result("wait", ids=[task], timeout=0)
    result("claim", keys=["the-key"]), result("claim", action="check", keys=["path:src/a"])
    result("entity", label="Parser")
    for name, actions in {"board": ("board", "peers", "tasks"), "inbox": ("check",)}.items():
        for action in actions:
            result(name, action=action)
    for action in ("members", "history"):
        result("room", action=action, room="dev")
    for action in ("thread", "nudge", "cancel"):
        result("message", action=action, id=task)
    assert [text for text in results if LONG_NAME.search(text)] == []


def test_a_senders_data_keeps_its_ids(alice, agent):
    data = {"id": agent.id, "to": agent.at, "alias": "x", "address": "y"}
    alice.send("worker", BODY, data=data)
    assert json.loads(use(agent, "inbox", action="history"))["messages"][0]["data"] == data
