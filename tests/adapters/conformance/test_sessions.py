"""Who a session is: at its start, and after a resume, a clear, a fork, a compaction and a crash."""

import pytest

from tests.rig.processes import is_alive
from tests.rig.replies import Call, on

turns = pytest.mark.needs("turns")


def hold_things(agent, peer):
    """Gives the agent an alias, a claim and an accepted task, and returns the task."""
    agent.call("roger_identity", alias="worker")
    agent.call("roger_claim", keys=["the-parser"])
    task = peer.assign(agent, "mend the parser")
    peer.sees_delivered(agent, task)
    peer.finds(agent, "idle")
    agent.call("roger_reply", id=task, move="progress", body="half way")
    return task


def assert_reminded_once(agent, task):
    [line] = [line for line in agent.seen().split("\n") if "you are worker@app. Tasks" in line]
    assert task[-8:] in line
    assert "the-parser" in line
    [line] = [line for line in agent.seen().split("\n") if line.startswith(f"Task {task[-8:]} from peer@app")]
    assert line.endswith('{"body":"mend the parser","progress":"half way"}')


def test_a_new_session_is_on_the_board_and_its_tools_act_for_it(agent, peer):
    row = peer.finds(agent)
    assert (row.kind, row.harness, row.evidence, row.workspace) == ("agent", agent.name, agent.evidence, "app")
    assert agent.json("roger_identity", displayName="Builder", alias=None)["address"] == agent.address
    assert peer.row(agent.address).display_name == "Builder"
    agent.call("roger_send", to="peer", body="hello")
    [message] = peer.expect()
    assert (message["from"], message["body"]) == (agent.address, "hello")
    assert len(peer.board(all=True).sessions) == 2


def test_an_error_says_what_to_do_next(agent):
    error = agent.json("roger_send", to="peeer", body="hello")["error"]
    assert error["code"] == "unknown_recipient"
    assert "peer" in error["message"].replace("peeer", "")


def test_a_session_that_inherits_anothers_variables_and_folder_is_another(agent, installed, kind, peer):
    names = (
        "ROGER_WILCO_SESSION",
        "PI_SESSION_ID",
        "CLAUDE_CODE_SESSION_ID",
        "CODEX_THREAD_ID",
        "OPENCODE_SESSION_ID",
        "QWEN_CODE_SESSION_ID",
        "COPILOT_AGENT_SESSION_ID",
    )
    inner = installed(kind, env=dict.fromkeys(names, agent.session_id))
    inner.start()
    assert peer.finds(inner).alias != peer.finds(agent).alias
    for driver, body in ((agent, "for the outer"), (inner, "for the inner")):
        sent = peer.tell(driver, body)
        driver.collect()
        peer.sees_delivered(driver, *sent)
        driver.until(lambda driver=driver, body=body: driver.bodies() == [body], "only its own mail")
    assert inner.json("roger_identity")["address"] == inner.address


def test_a_resumed_session_keeps_its_address_and_gets_what_it_missed_in_order(agent, peer):
    agent.call("roger_identity", alias="worker")
    session, address = agent.session_id, agent.address
    agent.quit()
    peer.finds(agent, "gone", address=address)
    sent = [peer.send("worker", body).id for body in ("one", "two", "three")]
    agent.start(resume=session)
    agent.collect()
    peer.sees_delivered(agent, *sent)
    agent.until(lambda: agent.bodies() == ["one", "two", "three"], "all three")
    identity = agent.json("roger_identity")
    assert (identity["address"], identity["alias"]) == (address, "worker")
    assert agent.bodies() == ["one", "two", "three"]


def test_when_the_harness_is_killed_its_adapter_exits_and_presence_lapses(agent, peer):
    agent.call("roger_board")
    address, children = agent.address, agent.process().children(recursive=True)
    agent.kill()
    peer.finds(agent, "gone", address=address)
    agent.until(lambda: not any(map(is_alive, children)), "the orphans to exit")


@turns
def test_a_cleared_session_hands_everything_to_its_heir_which_is_reminded(agent, peer):
    task, former = hold_things(agent, peer), agent.address
    [waiting] = peer.tell(agent, "no hurry", priority="quiet")
    agent.clear()
    identity = agent.json("roger_identity")
    assert (identity["address"], identity["alias"]) == (agent.address, "worker")
    assert [claim.owner for claim in peer.board().claims] == [agent.address]
    assert former not in [session.address for session in peer.board().sessions]
    assert_reminded_once(agent, task)
    later = peer.send(former, "to the old address").id
    peer.sees_delivered(agent, waiting, later)
    peer.finds(agent, "idle")
    agent.call("roger_reply", id=task, move="result", body="mended")
    assert peer.wait([task], timeout=30).messages[0].answer.body == "mended"
    assert agent.bodies() == ["no hurry", "to the old address"]


@turns
def test_a_restart_under_the_same_alias_succeeds_a_killed_session(installed, kind, peer):
    role = {"ROGER_WILCO_ALIAS": "worker"}
    first = installed(kind, env=role)
    first.start()
    peer.finds(first)
    task = hold_things(first, peer)
    first.kill()
    waiting = peer.send("worker", "while you were down", priority="quiet").id

    brief = installed(kind, host="c", env=role)
    brief.run_once("just this")
    assert "the-parser" not in brief.seen()

    second = installed(kind, host="c", env=role)
    second.start()
    peer.sees_delivered(second, waiting)  # a quiet one, so it is the briefing that woke it
    peer.host.fleet.sql("UPDATE tasks SET silence_told = true")
    peer.finds(second, "idle")
    assert peer.find("worker").address == peer.board().claims[0].owner == second.address
    second.call("roger_reply", id=task, move="result", body="mended")
    assert_reminded_once(second, task)
    assert peer.wait([task], timeout=30).messages[0].answer.body == "mended"


def test_a_restart_under_the_same_alias_succeeds_a_session_that_quit(installed, kind, peer):
    role = {"ROGER_WILCO_ALIAS": "worker"}
    first = installed(kind, env=role)
    first.start()
    first.call("roger_claim", keys=["the-parser"])
    first.quit()
    waiting = peer.send("worker", "while you were down").id
    second = installed(kind, env=role)
    second.start()
    second.collect()
    peer.sees_delivered(second, waiting)
    assert peer.board().claims[0].owner == second.address


@turns
def test_a_resumed_session_is_reminded(agent, peer):
    task, session = hold_things(agent, peer), agent.session_id
    agent.quit()
    agent.start(resume=session)
    agent.turn()
    assert_reminded_once(agent, task)


@turns
def test_a_compacted_session_is_the_same_and_is_reminded(agent, peer):
    task, address = hold_things(agent, peer), agent.address
    agent.compact()
    assert agent.json("roger_identity")["address"] == address
    assert_reminded_once(agent, task)
    peer.sees_delivered(agent, *peer.tell(agent, "afterwards"))
    agent.until(lambda: agent.bodies().count("afterwards") == 1, "the mail")


@turns
def test_a_fork_inherits_nothing(agent, peer):
    hold_things(agent, peer)
    session, parent = agent.session_id, agent.address
    agent.quit()
    waiting = peer.send(parent, "for the parent").id
    agent.start(fork=session)
    identity = agent.json("roger_identity")
    assert identity["address"] == agent.address != parent
    assert identity["alias"] != "worker"
    assert [claim.owner for claim in peer.board().claims] == [parent]
    assert "for the parent" not in agent.seen()
    assert peer.status(waiting).state in ("accepted", "received")


@turns
def test_a_one_shot_run_can_send_and_then_ends(installed, kind, peer):
    agent = installed(kind)
    agent.model.script = on("just this", Call("roger_send", {"to": "peer", "body": "in passing"}))
    address = f"fleet:{agent.run_once('just this')}"
    assert peer.expect()[0]["from"] == address
    agent.until(lambda: getattr(peer.row(address), "standing", "ended") == "ended", "the session to end")
