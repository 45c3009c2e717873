import json

import pytest

from roger_contract.limits import HOUR
from roger_coordinator.api import monitoring
from roger_coordinator.trust import hosts
from roger_hostd.api import health
from roger_ops import configs
from roger_ops.doctor import command, profiles
from tests.support.workers import set_profiles


@pytest.fixture
def host(fleet, monkeypatch):
    monkeypatch.setenv("PATH", "")  # no harness of this machine is looked at
    return fleet.host("a")


@pytest.fixture
def failures(host, capsys):
    def examine():
        capsys.readouterr()
        status = command.main(["--json", "--config", str(host.config)])
        found = {c["check"]: c for c in json.loads(capsys.readouterr().out)["checks"] if c["outcome"] == "failed"}
        assert status == bool(found)
        return {name: f"{check['found']} {check['fix']}" for name, check in found.items()}

    return examine


def test_each_profile_is_checked_for_all_that_a_spawn_needs(host, failures, tmp_path, monkeypatch):
    def found(**profile):
        set_profiles(host, builder={"harness": "pi", "folder": "."} | profile)
        return failures().get("profile")

    assert "Use one of: pi, claude" in found(harness="pie")
    assert f"runs in {tmp_path}/absent" in found(folder="absent")
    monkeypatch.setattr(profiles, "_daemons_variables", lambda _: {"PATH": str(tmp_path)})
    for program in ("tmux", "pi"):
        assert f"needs {program}" in found()
        (tmp_path / program).touch(0o755)
    assert found() is None
    set_profiles(host, builder={"harness": "pi", "folder": ".", "args": "--model x"})
    assert "spawnProfiles.builder.args" in failures()["config"]


def test_a_healthy_host_passes_and_nobody_is_registered(fleet, host):
    done = host.roger("doctor")
    assert done.returncode == 0
    passed = " ".join(line.split()[1] for line in done.stdout.splitlines() if line.startswith("ok"))
    assert passed == "config permissions daemon coordinator tls credential version clock notify stream backlog"
    assert host.credential not in done.stdout
    assert fleet.sql("SELECT FROM sessions") == []


def test_config_and_permissions(host, failures):
    host.config.chmod(0o644)
    assert f"chmod go= {host.config}" in failures()["permissions"]
    host.config.write_text('{"statedir": "x"}')
    assert "Did you mean stateDir?" in failures()["config"]


def test_a_missing_daemon_or_coordinator(fleet, host, failures):
    fleet.stop_coordinator()
    assert failures().keys() == {"coordinator", "stream"}
    fleet.start_coordinator()
    host.stop()
    assert failures().keys() == {"daemon"}


def test_tls_and_the_credential(fleet, host, failures):
    values = configs.read(str(host.config))
    configs.write(str(host.config), values | {"coordinatorUrl": fleet.url.replace("http:", "https:")})
    assert failures().keys() == {"tls"}
    configs.write(str(host.config), values)
    fleet.transact(lambda tx: hosts.revoke(tx, "a"))
    assert "roger join" in failures()["credential"]


def test_version_skew_and_the_clock(fleet, failures, monkeypatch):
    monkeypatch.setattr(monitoring, "version", lambda _: "9.9")
    assert failures() == {}, "another release with the same protocol is no fault"
    monkeypatch.setattr(health, "version", lambda _: "0.0")
    assert "Restart the daemon" in failures()["version"]
    fleet.advance(3 * HOUR + 60)
    assert "3 h behind" in failures()["clock"]


def test_backlog_counts_only_mail_that_should_have_moved(fleet, alice, bob, failures):
    alice.activity("working")
    bob.send("alice", "x")
    alice.expect()
    fleet.advance(HOUR)
    assert "backlog" not in failures()
    alice.activity("idle")
    assert "idle alice" in failures()["backlog"]
    alice.take()
    fleet.stop_coordinator()
    alice.send("bob", "x")
    fleet.offset += HOUR
    assert "1 sends are queued" in failures()["backlog"]
