"""An exit status of 0 is safe to chain with `&&`."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def roger(alice):
    return lambda command, *arguments: alice.host.roger(command, "--session", alice.id, *arguments)


@pytest.mark.parametrize(
    ("move", "status", "words"),
    [
        ("--result", 0, "task done"),
        ("--nack", 1, "task declined"),
        ("--fail", 1, "task failed"),
        ("--json", 1, "waiting for your answer"),
    ],
)
def test_only_a_result_lets_a_chain_go_on(roger, bob, move, status, words):
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(roger, "send", "bob", "--task", "--wait", "Run the tests")
        [task] = bob.take()
        assert bob.host.roger("reply", task["id"], move, "So it went", "--session", bob.id).returncode == 0
    done = sending.result()
    assert (done.returncode, words in done.stdout, "So it went" in done.stdout) == (status, True, True)


def test_a_cancelled_task_and_a_lost_message_fail(roger, alice, bob):
    task = alice.send("bob", "x", task=True, key="k").id
    bob.take()
    assert roger("cancel", task).returncode == roger("wait", task, "--until", "delivered").returncode == 0
    assert roger("wait", task).returncode == 1
    alice.cancel(alice.send("bob", "y", key="withdrawn").id)
    assert roger("send", "bob", "y", "--key", "withdrawn").returncode == 1


@pytest.mark.policy(undelivered=1)
def test_a_send_or_a_cancel_that_misses_somebody_fails(fleet, roger, alice, bob):
    carol = fleet.agent("carol")
    sent = alice.send("*", "x", priority="normal").id
    carol.take()
    done = roger("send", "*", "y", "--priority", "normal", "--json")
    assert (done.returncode, json.loads(done.stdout)["sent"]) == (1, [carol.at])
    assert roger("cancel", sent).returncode == 1


def test_a_task_for_somebody_who_is_gone(fleet, roger, bob):
    bob.leave()
    fleet.advance(30, sweep=False)
    done = roger("send", "bob", "--task", "--wait", "x")
    assert (done.returncode, "is not running" in done.stderr, "the owner is gone" in done.stdout) == (1, True, True)
    patient = json.loads(
        roger("send", "bob", "--task", "--wait", "0.01", "--await-recipient", "60", "--json", "x").stdout
    )
    assert (patient["outcome"], patient["cautions"][0]["code"]) == ("timeout", "recipient_gone")


def test_an_interrupted_claim_fails_and_shows_why(roger, bob):
    bob.claim(["deploy"])
    bob.send("alice", "STOP \x1b[2J", priority="now")
    done = roger("claim", "deploy", "--wait")
    assert (done.returncode, "STOP" in done.stderr, "\x1b" in done.stderr) == (1, True, False)
