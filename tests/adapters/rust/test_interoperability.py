"""The crate's examples among Python sessions, through a real coordinator and daemons."""

import json
import os
import subprocess

import pytest

from roger_contract.errors import RogerError
from tests.rig.waiting import until
from tests.support.failures import refused

pytestmark = [pytest.mark.extended, pytest.mark.timeout(900)]


@pytest.fixture
def start(built, fleet):
    started = []

    def start(name, config, *arguments):
        environment = os.environ | {"ROGER_WILCO_CONFIG": str(config)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        (folder := fleet.folder / "app").mkdir(exist_ok=True)  # which names the workspace
        started.append(subprocess.Popen([built[name], *arguments], cwd=folder, env=environment, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


@pytest.fixture
def ferris(start, fleet, alice):
    """A Rust session on the daemon of another host than alice's."""
    start("worker", fleet.host("b").config, "ferris", fleet.folder / "ferris.jsonl")
    until(lambda: any(session.runtime for session in fleet.host("b").parts.roster.sessions.loaded()), "it to listen")
    return alice.find("ferris")


def answer_to(alice, task):
    """As it reached her transcript."""
    (answer,) = alice.take()
    assert answer["re"] == task.id
    return answer


def test_mail_crosses_both_ways_with_evidence(fleet, alice, ferris):
    body = 'Café "🚀" <b>\n\u2028\\'
    assert alice.sees(alice.send("ferris", body).id, "delivered").evidence == "transcript"
    assert json.loads(json.loads((fleet.folder / "ferris.jsonl").read_text())["text"])["body"] == body

    answer = answer_to(alice, task := alice.send("ferris", "deploy", task=True))
    assert (answer["from"], answer["move"]) == (ferris.address, "result")
    assert alice.sees(answer["id"], "delivered").evidence == "transcript"
    assert alice.sees(task.id, "delivered").task.state == "done"


def test_each_side_is_kept_out_of_the_others_claim(alice, ferris):
    (first,) = alice.claim("path:src/**").claims
    answer = answer_to(alice, alice.send("ferris", "path:src/lib.rs", task=True))
    assert (answer["move"], "alice" in answer["body"]) == ("nack", True)

    alice.release(first.key)
    answer = answer_to(alice, alice.send("ferris", "path:src/lib.rs", task=True))
    (second,) = alice.board().claims
    assert (second.owner, answer["body"]) == (ferris.address, f"Claimed, with the fence {second.fence}")
    with refused("claim_conflict", "ferris"):
        alice.claim("path:src/**")


def test_a_race_for_a_claim_has_one_winner(alice, ferris):
    for key in [f"race-{number}" for number in range(8)]:
        task = alice.send("ferris", key, task=True)
        try:
            python_won = bool(alice.claim(key))
        except RogerError as error:
            assert error.code == "claim_conflict"
            python_won = False
        assert answer_to(alice, task)["move"] == ("nack" if python_won else "result")
        assert [c.owner for c in alice.board().claims if c.key == key] == [alice.at if python_won else ferris.address]


def test_the_rust_session_outlives_its_daemon(fleet, alice, ferris):
    fleet.host("b").stop()
    task = alice.send("ferris", "deploy", task=True)
    fleet.host("b").start()
    assert answer_to(alice, task)["move"] == "result"


def test_over_https_and_the_stream_with_no_daemon(start, bare_config, alice):
    def ask():
        return start("ask", bare_config, "app", "deploy", "alice", "May I?")

    alice.claim("deploy")
    loser = ask()
    assert ("alice" in loser.communicate(timeout=45)[1], loser.returncode) == (True, 1)
    alice.release("deploy")

    winner = ask()
    (question,) = alice.take()
    assert question["body"] == "May I?"
    with refused("claim_conflict"):
        alice.claim("deploy")
    answer = alice.reply(question["id"], "Yes <3")
    printed, board = winner.communicate(timeout=45)
    assert (winner.returncode, board) == (0, f"{question['from']} holds deploy\n")
    assert (json.loads(printed)["id"], json.loads(printed)["body"]) == (answer.id, "Yes <3")
    assert alice.sees(answer.id, "delivered").evidence == "token"
    assert alice.claim("deploy").claims[0].owner == alice.at


def test_variables_take_the_place_of_a_config(start, bare_config, alice, monkeypatch):
    values = json.loads(bare_config.read_text())
    monkeypatch.setenv("ROGER_WILCO_COORDINATOR_URL", values["coordinatorUrl"])
    monkeypatch.setenv("ROGER_WILCO_CREDENTIAL", values["credential"])
    monkeypatch.setenv("ROGER_WILCO_CA_FILE", str(bare_config.parent / values["caFile"]))
    start("ask", bare_config.with_name("missing.json"), "app", "deploy", "alice", "May I?")
    assert [message["body"] for message in alice.take()] == ["May I?"]


def test_a_coordinator_under_an_unknown_ca_is_told_nothing(start, bare_config, alice):
    values = json.loads(bare_config.read_text())
    del values["caFile"]
    bare_config.write_text(json.dumps(values))
    wary = start("ask", bare_config, "app", "deploy", "alice", "May I?")
    assert ("certificate" in wary.communicate(timeout=45)[1], wary.returncode) == (True, 1)
    assert [session.alias for session in alice.board(all=True).sessions] == ["alice"]
