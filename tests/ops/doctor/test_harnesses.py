"""What doctor says of a harness that is missing, old, broken or hung. Shell scripts play the programs."""

import json
import re
from pathlib import Path

import psutil
import pytest

from roger_ops.doctor import probe
from roger_ops.install.harnesses import HARNESSES, PI_PACKAGE
from tests.ops.user import CLAUDE, CODEX_HOOKS, PI
from tests.rig.processes import is_alive
from tests.rig.waiting import until


def stand_in(name, script):
    path = Path("bin", name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def verdict(user, name, *arguments):
    checks = user.json("doctor", *arguments, status=1)["checks"]  # there is no host config, which fails
    [check] = (check for check in checks if check["check"] == name)
    return check["outcome"], f"{check['found']} {check.get('fix', '')}"


def test_a_harness_that_is_here_must_be_connected(user):
    assert verdict(user, "pi")[0] == "skipped"
    stand_in("pi", "echo 1.10.0")
    outcome, said = verdict(user, "pi")
    assert outcome == "failed" and "`roger install pi`" in said
    user.run("install", "pi")
    assert verdict(user, "pi") == ("ok", "Pi 1.10.0 is connected. ")
    user.write(PI, "{")
    assert "settings.json is not valid JSON" in verdict(user, "pi")[1]


def test_a_program_that_cannot_be_found_is_not_called_ok(user):
    user.run("install", "codex")
    outcome, said = verdict(user, "codex")
    assert outcome == "warning" and "not on the PATH" in said


@pytest.mark.parametrize(
    ("name", "printed", "version"),
    [("pi", "0.9.0", "0.9.0"), ("claude", "2.1.99 (Claude Code)", "2.1.99"), ("codex", "codex-cli 0.149.1", "0.149.1")],
)
def test_a_version_that_is_too_old_is_named(user, name, printed, version):
    stand_in(name, f"echo '{printed}'")
    user.run("install", name)
    outcome, said = verdict(user, name)
    assert outcome == "failed" and f"{version}: It is too old: we need {HARNESSES[name].oldest}" in said


def test_doctor_and_the_extension_agree_on_the_oldest_pi():
    assert re.search(r'OLDEST = "(.*)"', Path(PI_PACKAGE, "requirements.ts").read_text())[1] == HARNESSES["pi"].oldest


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("echo 'node: not found' >&2; exit 127", "exited with status 127: node: not found"),
        ("echo hello", "printed no version"),
        ('[ "$1" = --version ] && echo 9.0.0', "ended without an answer"),
        ("""echo 9.0.0; echo '{"id": 2, "type": "control_response", "result": 3}'""", "a form that we do not know"),
    ],
)
@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_broken_program_is_reported(user, name, script, expected):
    stand_in(name, script)
    user.run("install", name)
    outcome, said = verdict(user, name)
    assert outcome == "failed" and expected in said


@pytest.mark.parametrize("hang", ["wait", "while :; do echo chatter; done", "exec >&-; wait"])
def test_a_hung_program_is_ended_with_its_children(user, monkeypatch, hang):
    monkeypatch.setattr(probe, "TIMEOUT_SECONDS", 1)
    stand_in("codex", f"trap '' TERM; /bin/sleep 600 >/dev/null & echo $! > child; {hang}")

    def started_child():
        outcome, said = verdict(user, "codex")
        assert outcome == "failed" and "did not answer" in said
        return Path("child").exists() and Path("child").read_text()

    child = int(until(started_child, "a run that got as far as its child"))
    until(lambda: not any(is_alive(p) for p in psutil.process_iter() if p.pid == child), "its child to end")


def test_a_file_that_the_harness_would_ignore_fails(user):
    user.write(CLAUDE, "{} // mine")
    user.write(CODEX_HOOKS, "\ufeff{}")
    user.write(PI, "{}".encode("utf-16"))
    user.run("install")
    for name, words in {"claude": "comments", "codex": "byte-order mark", "pi": "UTF-16"}.items():
        outcome, said = verdict(user, name)
        assert outcome == "failed" and words in said


def test_entries_that_would_reach_another_host_s_daemon_are_not_ok(user, tmp_path, monkeypatch):
    other = str(tmp_path / "other.json")
    stand_in("pi", "echo 1.10.0")
    user.run("install", "pi", "claude")
    assert f"roger install claude --config {other}" in verdict(user, "claude", "--config", other)[1]
    assert verdict(user, "pi", "--config", other)[0] == "warning"
    monkeypatch.setenv("ROGER_WILCO_CONFIG", other)
    assert verdict(user, "pi")[0] == "ok"
    assert "roger install" not in json.dumps(verdict(user, "claude"))
