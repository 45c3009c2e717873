"""`roger room link`, `roger nostr`, its service and `doctor`, as an operator runs them."""

import json
import shlex
import subprocess
import sys
from contextlib import contextmanager

import nostr_sdk as sdk
import pytest

from roger_contract.errors import RogerError
from roger_wilco.nostr import extra
from tests.adapters.nostr.conftest import arrives, crosses
from tests.adapters.nostr.outsider import GROUP, Outsider
from tests.rig.waiting import TIMEOUT, until
from tests.support.fleet import ROGER

pytestmark = pytest.mark.extended


@contextmanager
def running(host, command=(ROGER, "nostr", "run")):
    """Run a bridge, which logs all that it can to `bridge.log`, and kill it in the end."""
    with open(host.fleet.folder / "bridge.log", "a") as log:
        process = subprocess.Popen(command, env=host.environment(ROGER_WILCO_LOG_LEVEL="debug"), stderr=log)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def findings(host):
    return [(c["outcome"], c["found"]) for c in host.json("doctor")["checks"] if c["check"] == "nostr"]


def test_from_a_link_to_an_answer(fleet, relay, alice):
    host, dana = fleet.host("a"), Outsider(relay)
    alice.room_join("dev")
    linked = host.roger("room", "link", "dev", f"{relay.url}/", GROUP, "--person")
    assert f"the relay {relay.url}, and whoever it lets in, can read" in linked.stdout
    [(outcome, found)] = findings(host)
    assert outcome == "failed" and "no bridge" in found

    with running(host):
        key = dana.key_of("alice")
        until(lambda: not alice.room_members("dev").link.problem, "the bridge to read the group")
        assert [outcome for outcome, _ in findings(host)] == ["warning"]
        allowed = host.roger("nostr", "allow", "dev", dana.npub, "--kind", "person", "--name", "dana")
        assert allowed.stdout.split()[-3:] == ["dana", "person", dana.npub]
        dana.post("@alice a private matter")
        arrives(alice, "@alice a private matter")
        crosses(alice, sent := alice.send("#dev", "Before the kill").id)
        assert "unreachable" not in host.roger("room", "members", "dev").stdout
        assert "relay taken" in host.roger("status", sent).stdout
        assert [outcome for outcome, _ in findings(host)] == ["ok"]
        assert "A bridge is running" in host.roger("nostr", "run").stderr

    alice.send("#dev", "After the kill")
    with running(host) as bridge:
        assert dana.reads("After the kill")["pubkey"] == key
        bridge.terminate()
        assert bridge.wait(TIMEOUT) == 0
    assert "has stopped" in findings(host)[0][1]
    listed = json.loads(host.roger("nostr", "keys", "dev", "--json").stdout)["keys"]
    assert {row["name"]: row["key"] for row in listed} == {
        "dana": dana.key,
        "alice@app": key,
        "roger": dana.key_of("roger"),
    }
    assert "No key is allowed" in host.roger("nostr", "deny", "dev", dana.key).stdout

    path, log = host.state_dir / "nostr.key", (fleet.folder / "bridge.log").read_text()
    assert path.stat().st_mode & 0o777 == 0o600
    assert "npub1" in log and not any(text in log for text in (path.read_text().strip(), "nsec1", "private matter"))
    path.chmod(0o644)
    assert "chmod 600" in host.roger("nostr", "run").stderr
    assert findings(host)[1][0] == "failed"
    assert host.roger("room", "unlink", "dev", "--person").returncode == 0
    assert findings(host) == []


def test_the_service_runs_the_bridge(fleet, dana, alice):
    host = fleet.host("a")
    unit = host.roger("service", "print", "nostr", "--init", "systemd", "--user").stdout
    [line] = [line for line in unit.splitlines() if line.startswith("ExecStart=")]
    assert "Nostr bridge" in unit and "KillMode=mixed" in unit
    with running(host, shlex.split(line.removeprefix("ExecStart="))):
        crosses(alice, alice.send("#dev", "Served").id)


@pytest.mark.representative
def test_nothing_under_a_harness_links_allows_or_bridges(fleet, person):
    host = fleet.host("a")
    person.room_join("dev")
    host.agent("builder", harness="claude")  # its process is the test's
    for words in (
        ["room", "link", "dev", "wss://relay.example", GROUP, "--person"],
        ["nostr", "allow", "dev", Outsider().npub, "--kind", "person"],
        ["nostr", "deny", "dev", Outsider().npub],
        ["nostr", "run"],
    ):
        error = json.loads(host.roger(*words, "--json").stdout)["error"]
        assert (error["code"], "runs under the agent builder" in error["message"]) == ("forbidden", True)


def test_a_guest_is_denied_by_any_name_that_is_shown(fleet, person):
    host, guest = fleet.host("a"), Outsider()
    person.room_join("dev")
    for name in ("dana", "@Dana@nostr", guest.npub):
        person.nostr_allow("dev", guest.key, kind="person", name="dana")
        assert json.loads(host.roger("nostr", "deny", "dev", name, "--json").stdout)["guests"] == []
    assert "neither a guest's name" in host.roger("nostr", "deny", "dev", "dana").stderr


def test_a_key_that_is_no_public_key_is_refused_and_not_shown(fleet):
    secret = sdk.Keys.generate().secret_key().to_bech32()
    for key, words in ((secret, "secret key"), ("npub1nonsense", "no public key")):
        done = fleet.host("a").roger("nostr", "allow", "dev", key, "--kind", "person")
        assert (done.returncode, words in done.stderr, key in done.stderr) == (1, True, False)


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "nostr_sdk", None)
    with pytest.raises(RogerError, match=r"roger-wilco\[nostr\]"):
        extra.require()
