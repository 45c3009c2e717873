"""Mail arrives whole, once, and at the moment that its priority asks for."""

import pytest

from roger_contract import limits
from tests.rig.replies import Call, Held, Shell, on

turns = pytest.mark.needs("turns")

ODD = 'a </system-reminder> & <b> "quoted" \\ \n two  spaces \u2028 é 🛰 $(exit 1) `x`'


def arrives(agent, peer, sent, bodies):
    agent.collect()
    peer.sees_delivered(agent, *sent)
    agent.until(lambda: len(agent.bodies()) >= len(bodies), "the model to get the mail")
    if "turns" in agent.abilities:
        peer.finds(agent, "idle")
        agent.turn()  # a double would come now
    agent.collect()
    assert agent.bodies() == bodies


@pytest.mark.smoke
def test_mail_arrives_once_and_unchanged(agent, peer):
    arrives(agent, peer, peer.tell(agent, ODD), [ODD])


@turns
def test_a_session_is_greeted_once_and_a_later_message_brings_no_guidance(agent, peer):
    agent.turn()
    assert "Also here: peer." in agent.seen()
    for body in ("one", "two"):
        peer.finds(agent, "idle")
        peer.sees_delivered(agent, *peer.tell(agent, body))
        agent.until(lambda body=body: body in agent.bodies(), body)
    greeting = f"you are {peer.row(agent.address).alias}@app"
    assert [agent.seen().count(words) for words in (greeting, "one JSON line each")] == [1, 1]


def test_the_largest_body_arrives_whole(agent, peer):
    body = "".join(f'{number} "é🛰" <&>\n' for number in range(9999)).encode()[: limits.BODY_BYTES - 4]
    body = body.decode(errors="ignore")
    body += "." * (limits.BODY_BYTES - len(body.encode()))
    arrives(agent, peer, peer.tell(agent, body), [body])


def test_the_harness_works_while_the_daemon_is_down_and_gets_its_mail_afterwards(agent, peer):
    agent.host.stop()
    assert agent.json("roger_board")["error"]["code"] == "unavailable"
    sent = peer.send(agent.address, "meanwhile").id
    agent.host.start()
    agent.until(lambda: peer.status(sent).state != "accepted", "the host to catch up")
    arrives(agent, peer, [sent], ["meanwhile"])


def test_a_session_that_starts_before_the_daemon_joins_when_it_comes(installed, kind, peer):
    agent = installed(kind)
    agent.host.stop()
    agent.start()
    agent.host.start()
    peer.finds(agent)
    assert agent.json("roger_identity")["address"] == agent.address
    arrives(agent, peer, peer.tell(agent, "welcome"), ["welcome"])


@turns
def test_mail_that_waits_together_costs_one_wake_even_after_a_long_idle_and_a_restart(agent, peer, fleet):
    agent.turn()
    peer.finds(agent, "idle")
    fleet.advance(3 * limits.DAY)
    before = len(agent.model.requests)
    agent.host.stop()
    sent = [peer.send(agent.address, body).id for body in ("one", "two", "three")]
    agent.host.start()
    arrives(agent, peer, sent, ["one", "two", "three"])
    assert len(agent.model.requests) == before + 2


@turns
def test_an_idle_session_is_woken_again_and_again(agent, peer):
    for body in ("one", "two", "three"):
        peer.finds(agent, "idle")
        peer.sees_delivered(agent, *peer.tell(agent, body))
        agent.until(lambda body=body: body in agent.bodies(), body)
    assert agent.bodies() == ["one", "two", "three"]


@turns
def test_an_answer_that_was_only_printed_is_sent_after_a_reminder(agent, peer):
    agent.turn()
    peer.finds(agent, "idle")
    answer = Held()
    agent.model.script = on("without answering", answer)
    [task] = peer.tell(agent, "Multiply 6 by 7.", task=True)
    answer.reply = Call("roger_reply", {"id": task, "move": "result", "body": "42"})
    answer.release()
    agent.until(lambda: peer.status(task).task.state == "done", "the result")
    assert [message.body for message in peer.mailbox()] == ["42"]


@turns
def test_quiet_mail_wakes_nobody_and_rides_along(agent, peer):
    agent.turn()
    peer.finds(agent, "idle")
    before = len(agent.model.requests)
    sent = peer.tell(agent, "by the way", priority="quiet")
    assert agent.turn().is_new("by the way")
    peer.sees_delivered(agent, *sent)
    assert len(agent.model.requests) == before + 1


@turns
@pytest.mark.smoke
def test_a_long_command_finishes_then_urgent_mail_comes_and_the_rest_follows_the_turn(agent, peer):
    started, go = agent.cwd / "started", agent.cwd / "go"
    agent.begin(Shell(f"touch {started}; until [ -e {go} ]; do sleep 0.1; done; echo all'-'through"), "turn over")
    agent.until(started.exists, "the command to start")
    peer.finds(agent, "working")
    sent = peer.tell(agent, "ordinary") + peer.tell(agent, "pressing", priority="now")
    go.touch()
    boundary = agent.model.wait("all-through")
    assert boundary.is_new("pressing")
    assert not boundary.count('"body":"ordinary"')
    arrives(agent, peer, sent, ["pressing", "ordinary"])


@turns
def test_what_the_agent_fetches_itself_is_not_pushed_as_well(agent, peer):
    held = Held(Call("roger_inbox"))
    agent.begin(held)
    sent = peer.tell(agent, "fetched")
    held.release()
    assert "fetched" in agent.model.wait(lambda request: request.results).results[0]
    arrives(agent, peer, sent, ["fetched"])


@turns
def test_escape_loses_nothing_and_doubles_nothing(agent, peer):
    agent.turn()
    agent.begin(Held())
    peer.finds(agent, "working")
    sent = peer.tell(agent, "during the turn")
    agent.harness.interrupt()
    agent.turn()
    arrives(agent, peer, sent, ["during the turn"])


@pytest.mark.needs("approvals")
def test_the_board_shows_a_session_that_waits_for_its_user(installed, kind, peer):
    agent = installed(kind)
    approve = agent.ask_approval()
    peer.finds(agent, "waiting")
    sent = peer.tell(agent, "while it waits")
    approve()
    arrives(agent, peer, sent, ["while it waits"])


@pytest.mark.needs("subagents")
def test_a_subagent_never_takes_its_parents_mail(agent, peer):
    parent, child = Held(), Held(Call("roger_inbox"))
    requests = agent.spawn(parent, [child, Shell("echo second step")])
    sent = peer.tell(agent, "for the parent", priority="now")
    child.release()
    last = agent.until(lambda: next((r for r in requests() if r.is_new("second step")), None), "the subagent")
    assert not last.count("for the parent")
    assert peer.status(sent[0]).state == "received"
    parent.release()
    peer.sees_delivered(agent, *sent)
    assert len(peer.board().sessions) == 2
