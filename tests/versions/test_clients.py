"""Clients against a daemon of another release."""

import json
import re

import pytest

from roger_contract import versions, wire
from roger_contract.models.local import Hello
from roger_contract.versions import PROTOCOL
from roger_wilco import AsyncClient, channel
from tests.adapters.conformance.claude import ClaudeDriver
from tests.adapters.conformance.codex import CodexDriver
from tests.adapters.conformance.pi import PiDriver
from tests.adapters.mcp.client import McpClient
from tests.adapters.pi.conftest import PACKAGE
from tests.adapters.pi.signs import notice
from tests.rig.harness import merge_json
from tests.rig.pi import PiRpc
from tests.rig.waiting import until
from tests.support.failures import refused
from tests.support.fleet import ROGER
from tests.versions.release import NEXT, health, upgrade_coordinator, upgrade_daemon

TOO_OLD = "The {0} is too old for the {1}: it speaks protocol {2}, and the {1} speaks {3} and needs at least {3}."
OLD_DAEMON = TOO_OLD.format("daemon", "client", PROTOCOL, NEXT)
OLD_CLIENT = TOO_OLD.format("client", "daemon", PROTOCOL, NEXT)
LACKING = f"the daemon is too old for it: it speaks protocol {PROTOCOL}, and the client {NEXT}. Upgrade the daemon"


def exchange(host, *requests):
    """Write these requests to the socket unchanged, as a client in another language would, and return the answers."""
    with channel.connect(channel.socket_path(str(host.config))) as line, line.makefile("rb") as answers:
        for method, params in requests:
            line.sendall(json.dumps({"id": 1, "method": method, "params": params}).encode() + b"\n")
        return [json.loads(answers.readline()) for _ in requests]


def test_a_newer_command_works_until_it_uses_what_is_new(host, bob, compatible):
    assert host.json("send", "bob@app", "plain", **compatible.variables)["state"] == "accepted"
    for addition in (["--sealed"], ["--priority", "soon"]):
        done = host.roger("send", "bob@app", "new", *addition, **compatible.variables)
        assert done.returncode == 1
        assert LACKING in done.stderr
    assert [message.body for message in bob.mailbox()] == ["plain"]


def test_a_newer_python_client_leaves_out_the_fields_that_it_does_not_use(host, bob, compatible):
    program = """
from roger_contract.operations import CENSUS
from roger_wilco import Client, RogerError
with Client(script="x") as me:
    print(me.address().protocol, me.send("bob@app", "plain").state)
    try:
        me.call(CENSUS, CENSUS.build())
    except RogerError as error:
        print(error.code, error.upgrade, error)
"""
    worked, failed = compatible.python(program, host).splitlines()
    assert worked == f"{PROTOCOL} accepted"
    assert failed.startswith("unknown_operation daemon There is no method 'census'.")
    assert LACKING in failed


def test_a_mistake_is_not_blamed_on_versions(host, alice, compatible):
    with refused("validation_failed") as caught:
        alice.send("alice", "x", priority="soon")
    assert (caught.value.upgrade, "old" in caught.value.message) == (None, False)
    for mistake in (["nobody", "x"], ["alice@app", "x", "--subject", "long" * 30]):
        assert "upgrade" not in host.roger("send", "--json", *mistake, **compatible.variables).stdout.lower()


def test_a_daemon_that_is_too_old_does_nothing_and_says_so(fleet, host, bob, breaking):
    error = host.json("send", "bob@app", "x", **breaking.variables)["error"]
    assert error == {
        "code": "version_mismatch",
        "message": f"{OLD_DAEMON} Upgrade the daemon, and restart it.",
        "details": {"upgrade": "daemon", "client": NEXT, "daemon": PROTOCOL},
    }
    assert len(fleet.sql("SELECT FROM sessions")) == 1
    assert bob.mailbox() == []


async def test_a_client_that_is_too_old_is_told_so_when_it_reconnects(host, alice, breaking):
    upgrade_daemon(host, breaking)
    with refused("version_mismatch", OLD_CLIENT, "Upgrade the client") as caught:
        alice.board()
    assert not caught.value.transient, "trying again cannot help it"
    async with AsyncClient("x", config=host.config) as client:
        with refused("version_mismatch", OLD_CLIENT):
            await client.board()
    assert OLD_CLIENT in host.roger("serve").stderr
    [check] = [check for check in host.json("doctor", PATH="")["checks"] if check["check"] == "version"]
    assert f"(protocol {NEXT}), but this is" in check["found"]
    assert check["fix"].startswith("Upgrade Roger-Wilco on this host")


def test_an_older_client_works_with_a_newer_daemon(host, alice, bob, compatible):
    upgrade_daemon(host, compatible)
    assert alice.address().protocol == NEXT
    assert alice.send("bob", "out").state == "accepted"
    bob.send("alice", "in")
    assert [envelope["body"] for envelope in alice.expect()] == ["in"]


def test_a_client_of_the_first_protocol_is_served(host, bob):
    hello = {"protocol": 1, "oldestProtocol": 1, "script": "old"}
    exchange(host, ("hello", hello), ("send", {"to": "bob@app", "body": "over the socket"}))
    headers = {versions.HEADER: "1", versions.OLDEST_HEADER: "1"}
    bob.host.http(bob.id).post("/send", json={"to": "bob", "body": "over HTTP"}, headers=headers).raise_for_status()
    assert [message.body for message in bob.mailbox()] == ["over the socket", "over HTTP"]


def test_versions_are_judged_before_the_rest_of_a_hello_and_health_needs_none(host):
    future = {"protocol": 7, "oldestProtocol": 5, "whoAmI": {"shaped": "otherwise"}}
    hello, board, vitals = exchange(host, ("hello", future), ("board", {}), ("health", {}))
    assert hello["error"] == board["error"]
    assert "the client speaks 7 and needs at least 5" in hello["error"]["message"]
    assert (vitals["result"]["protocol"], vitals["result"]["oldestProtocol"]) == (PROTOCOL, versions.OLDEST)


@pytest.mark.parametrize("addition", [{"mood": "fine"}, {"transcript": {"format": "later", "path": "/t.jsonl"}}])
def test_something_new_in_a_hello_is_blamed_on_versions_only_for_a_newer_client(host, addition):
    [newer], [current] = (
        exchange(host, ("hello", {"session": "x"} | said | addition)) for said in ({"protocol": NEXT}, {})
    )
    assert newer["error"]["message"].startswith(current["error"]["message"])
    assert LACKING in newer["error"]["message"]
    assert "upgrade" not in current["error"]["details"]


@pytest.mark.parametrize("value", [0, -1, "1", 1.5, True, [1], 10**30])
@pytest.mark.parametrize("key", ["protocol", "oldestProtocol"])
def test_what_is_no_version(key, value):
    with refused("validation_failed", key):
        wire.parse(Hello, {key: value})


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_hooks_warn_the_user_once_and_never_stop_the_harness(name, replay, breaking):
    harness = replay(name, **breaking.variables)
    assert harness.fire("SessionStart") == {}
    assert harness.fire("UserPromptSubmit") == {
        "systemMessage": f"Roger-Wilco is off: {OLD_DAEMON} Upgrade the daemon, and restart it."
    }
    assert harness.edit("file") is None
    assert harness.fire("UserPromptSubmit") == {}


@pytest.mark.extended
@pytest.mark.parametrize("kind", [ClaudeDriver, CodexDriver])
def test_the_real_harness_shows_that_the_daemon_is_too_old(kind, fleet, host, breaking, tmp_path):
    agent = fleet.closing(kind(tmp_path / "user", host, env=breaking.variables))
    agent.install()
    agent.start()
    agent.turn()
    agent.harness.wait_for("Roger-Wilco is off: The daemon is too old")


@pytest.mark.extended
def test_the_waiter_of_a_newer_hook_holds_on_until_the_daemon_is_upgraded(fleet, host, bob, replay, breaking):
    harness = replay("claude", **breaking.variables)
    harness.fire("SessionStart")
    harness.prompt()
    harness.fire("Stop")
    upgrade_coordinator(fleet, breaking)
    upgrade_daemon(host, breaking)
    sent = host.json("send", harness.address, "at last", "--await-recipient", "30", **breaking.variables)
    assert sent["id"] in harness.wake()


@pytest.mark.extended
def test_the_mcp_server_tells_the_model(fleet, host, bob, compatible, breaking):
    newer, too_new = (
        fleet.closing(McpClient([ROGER, "mcp"], env=host.environment(**release.variables)))
        for release in (compatible, breaking)
    )
    assert newer.json("roger_send", to="bob@app", body="x")["state"] == "accepted"
    assert LACKING in newer.json("roger_send", to="bob@app", body="x", sealed=True)["error"]["message"]
    assert OLD_DAEMON in too_new.json("roger_board")["error"]["message"]


@pytest.mark.extended
def test_pi_warns_its_user_and_its_model_and_joins_once_the_daemon_is_upgraded(fleet, host, breaking, tmp_path):
    pi = fleet.closing(type("Pi", (PiDriver,), {"rig": PiRpc})(tmp_path, host))
    merge_json(pi.harness.settings, {"packages": [str(breaking.folder / "roger_wilco/pi")]})
    pi.start()
    notice(pi, f"Roger-Wilco is off: {OLD_DAEMON}")
    assert pi.json("roger_board")["error"]["code"] == "version_mismatch"
    upgrade_daemon(host, breaking)
    until(lambda: health(host).runtimes, "Pi to reconnect")


def test_the_typescript_adapters_speak_the_contracts_protocol():
    source = PACKAGE.parent / "typescript" / "wire.ts"
    said = re.search(r"VERSIONS = \{ protocol: (\d+), oldestProtocol: (\d+) \}", source.read_text())
    assert tuple(map(int, said.groups())) == (PROTOCOL, versions.OLDEST)


async def test_events_of_another_kind_are_passed_over(fleet, host, alice, bob):
    def announce(session):
        runtime = host.parts.roster.sessions[session].runtime
        fleet.run(_soon(runtime._output.write, b'{"event":"weather","sky":"clear"}'))

    alice.listen()
    announce(alice.id)
    assert alice.notification(0.2) is None
    announce(alice.id)
    sent = bob.send("alice", "x")
    assert alice.notification(30).ids == [sent.id]
    async with AsyncClient("other", config=host.config) as other:
        await other.listen()
        announce("other")
        sent = bob.send("fleet:other", "x")
        assert (await other.notification()).ids == [sent.id]


async def _soon(work, *arguments):
    work(*arguments)
