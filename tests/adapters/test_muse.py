"""Muse cannot be installed here. These records follow notes on its version 0.1.0."""

import json
import subprocess
import sys

import pytest

from tests.rig.waiting import until
from tests.support.fleet import ROGER

SESSION = "muse-1"


def record(text, *, stream=SESSION, kind="tool_result_batch_committed"):
    event = {"kind": kind, "results": [{"text": text}]}
    return {"stream": {"id": stream}, "payload_type": "runtime.session", "payload": {"kind": "run", "event": event}}


def shell(output, command="roger receive"):
    return json.dumps({"command": command, "output": output, "exit_code": 0, "truncated": False})


class Muse:
    def __init__(self, host, home):
        self.host, self.folder = host, home / ".local/share/muse/sessions/2026/01/02" / SESSION
        self.variables = {"MUSE_SESSION_ID": SESSION, "ROGER_WILCO_ALIAS": "muse", "ROGER_WILCO_WORKSPACE": "app"}
        assert self.run("receive") == ""

    def run(self, *arguments):
        return self.host.roger(*arguments, **self.variables).stdout

    def save(self, saved, name="session.jsonl"):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        with (self.folder / name).open("a") as file:
            file.write(json.dumps(saved) + "\n")

    def serve(self, *launcher):
        environment = self.host.environment(**self.variables)
        return subprocess.Popen([*launcher, ROGER, "serve"], env=environment, stdout=subprocess.PIPE, text=True)


@pytest.fixture
def muse(fleet, own_home):
    return Muse(fleet.host("b"), own_home)


def test_receive_never_acknowledges_on_print_alone(alice, muse):
    sent = [alice.send("muse", f"line\u2028{n}").id for n in range(2)]
    alice.sees(sent[1], "received")
    printed = muse.run("receive")
    assert [json.loads(line)["id"] for line in printed.splitlines()] == sent

    muse.save(record(shell(printed), stream="a-subagent"))
    muse.save(record(shell(printed)), "subagent/session.jsonl")
    muse.save(record(printed, kind="assistant_message_committed"))
    muse.save(record(shell("", command=printed)))
    muse.save(record(shell(printed[:100])))
    assert muse.run("receive") == printed
    assert alice.status(sent[0]).state == "received"

    muse.save(record(shell(printed)))
    assert muse.run("receive") == ""
    assert [alice.sees(message_id, "delivered").evidence for message_id in sent] == ["transcript"] * 2


def test_a_budget_brings_a_long_message_in_parts(alice, muse):
    sent = alice.send("muse", "x" * 20_000)
    alice.sees(sent.id, "received")
    for _ in range(3):
        printed = muse.run("receive", "--budget", "9000")
        assert 0 < len(printed) <= 9000
        muse.save(record(shell(printed)))
    assert muse.run("receive") == ""


def test_serve_prints_each_message_once_also_across_a_daemon_restart(alice, muse):
    waiting = alice.send("muse", "was waiting")
    with muse.serve() as serve:
        try:
            first = serve.stdout.readline()
            assert json.loads(first)["id"] == waiting.id
            assert "session_busy" in muse.host.roger("serve", **muse.variables).stderr
            for restart in (False, True):
                if restart:
                    muse.host.stop(), muse.host.start()
                sent = alice.send("muse", "new")
                assert json.loads(serve.stdout.readline())["id"] == sent.id
            muse.save(record(shell(first)))
            alice.sees(waiting.id, "delivered")
        finally:
            serve.terminate()
        assert (serve.stdout.read(), serve.wait()) == ("", 0)


def test_serve_exits_when_its_harness_is_killed_and_presence_lapses(fleet, alice, muse):
    alice.send("muse", "x")
    with muse.serve(sys.executable, "-c", "import subprocess, sys; subprocess.run(sys.argv[1:])") as harness:
        harness.stdout.readline()
        harness.kill()
        assert harness.stdout.read() == ""  # the end of the pipe: the orphan has gone too
    until(lambda: muse.host.parts.roster.sessions[SESSION].runtime is None, "its place to be free")
    fleet.advance(91)
    assert not alice.find("muse").live
