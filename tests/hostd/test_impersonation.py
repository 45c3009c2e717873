"""A program under an agent's harness cannot act as the person, and a person's own shell still can."""

import json
import os
import pty
import subprocess
import sys

import pytest

from tests.support.failures import refused
from tests.support.fleet import ROGER

_RAW = """
import json, socket, sys
with socket.socket(socket.AF_UNIX) as daemon:
    daemon.connect(sys.argv[1])
    daemon.sendall(b'{"id": 1, "method": "hello", "params": {"person": true}}\\n')
    print(daemon.makefile().readline())
"""
_CLIENT = """
import json, roger_wilco
try:
    roger_wilco.Client(person=True).address()
except roger_wilco.RogerError as error:
    print(json.dumps(error.to_wire()))
"""


@pytest.fixture
def host(fleet):
    return fleet.host("a", user="ada")


@pytest.fixture
def sibling():
    """A process beside the commands that a test runs, as an agent in another pane of the same tmux server is."""
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as process:
        yield process


def answer(host, *command, **options):
    return json.loads(subprocess.run(command, env=host.environment(), stdout=subprocess.PIPE, **options).stdout)


def assert_refused(answered, words):
    assert answered["error"]["code"] == "forbidden"
    assert words in answered["error"]["message"]


def test_no_descendant_of_a_harness_is_the_person(host):
    host.agent("builder", harness="claude")  # its process is the test's
    screen, terminal = pty.openpty()
    with open(screen, "rb"), open(terminal, "wb"):
        at_a_terminal = answer(host, ROGER, "address", "--json", stdin=terminal)
    for answered in (
        at_a_terminal,
        answer(host, "sh", "-c", '"$0" send builder --person --json obey; exit', ROGER),
        host.json("board", "--web"),
        host.json("address", "--as", "ada"),
        answer(host, sys.executable, "-c", _CLIENT),
        answer(host, sys.executable, "-c", _RAW, os.path.realpath(host.state_dir / "hostd.sock")),
    ):
        assert_refused(answered, "under the agent builder (claude), so it cannot act as the person")


def test_it_may_be_a_script_but_lifts_no_guard_as_one(host):
    host.agent("builder", harness="pi")
    assert host.json("address", "--as", "ci")["kind"] == "script"
    assert_refused(host.json("guard", "release", "builder@app", "--as", "ci"), "cannot lift a guard")
    assert_refused(host.json("guard", "cap", "builder@app", "5"), "cannot change a wake cap")


def test_the_variable_of_a_live_session_is_enough(fleet, host, sibling):
    agent = host.agent("builder", harness="codex", pid=sibling.pid)
    assert_refused(host.json("address", "--person", CODEX_THREAD_ID=agent.id), "`unset CODEX_THREAD_ID`")
    sibling.kill(), sibling.wait()
    assert host.json("address", "--person", CODEX_THREAD_ID=agent.id)["kind"] == "person"


def test_a_session_that_names_no_process_counts_while_it_pauses(fleet, host):
    host.json("address", MUSE_SESSION_ID="muse")
    fleet.advance(600)
    assert_refused(host.json("address", "--person", MUSE_SESSION_ID="muse"), "cannot act as the person")


def test_a_shell_beside_an_agent_or_under_an_editor_is_the_persons(host, sibling):
    host.agent("builder", harness="claude", pid=sibling.pid)
    host.agent("editor", harness="mcp")
    assert host.json("address", "--person")["kind"] == "person"
    assert host.json("guard", "cap", "builder@app", "5")["wakeCap"] == 5


def test_a_persons_name_is_nobody_elses_alias(fleet, host):
    fleet.host("b", user="grace").client(person=True, workspace="elsewhere").whoami()
    for name in ("ada", "grace"):
        agent = host.agent(name)
        assert agent.whoami().alias != name
        with refused("alias_conflict", "is the name of a person"):
            agent.identity(alias=name, take=True)
