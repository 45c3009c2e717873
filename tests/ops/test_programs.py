"""`roger up`, `host` and `demo`, as a user runs them."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import psutil
import pytest

from roger_ops import configs, down
from roger_wilco.channel import Channel
from tests.ops.command import roger
from tests.rig.processes import is_alive
from tests.rig.waiting import until
from tests.support.fleet import ROGER
from tests.support.workers import Site, end_all

ROOT = Path(__file__).parents[2]

pytestmark = pytest.mark.usefixtures("private_postgres")


@pytest.fixture(autouse=True)
def _outside_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def answer(*arguments, **options):
    return json.loads(roger(*arguments, "--json", **options).stdout)


@contextmanager
def up(*arguments, program=ROGER):
    with subprocess.Popen([program, "up", "--json", *map(str, arguments)], stdout=subprocess.PIPE) as process:
        try:
            yield process, json.loads(process.stdout.readline())
        finally:
            process.send_signal(signal.SIGINT)


def test_up_needs_no_config_and_keeps_its_mail_through_sigkill():
    assert "roger up" in roger("board").stderr
    with up("--port", 0) as (process, _):
        sent = answer("send", "@me", "still here?")
        assert str(process.pid) in roger("up").stderr
        process.kill()
    assert "No daemon is running" in roger("board").stderr
    with up() as (process, _):
        assert answer("read", sent["id"], "--person")["body"] == "still here?"
    assert process.returncode == 0


def test_hosts_are_added_listed_and_revoked(tmp_path):
    folder, written = tmp_path / ("deep " + "d" * 120), tmp_path / "second" / "host.json"
    config = ("--config", folder / "coordinator.json")
    with up("--dir", folder, "--port", 0) as (_, started):
        assert started["config"] == str(folder / "host.json")
        until(lambda: answer("address", "--config", folder / "host.json")["online"], "its daemon to connect")
        assert roger("host", "add", "second", *config, "--write", written).returncode == 0
    values = json.loads(written.read_text())
    assert (values["coordinatorUrl"], Path(values["stateDir"]).parent) == (started["url"], written.parent)

    # From here on, no coordinator runs.
    assert answer("host", "add", "second", *config)["error"]["code"] == "already_exists"
    assert answer("host", "add", "third", *config, "--write", written)["error"]["code"] == "bad_config"
    from_home = os.path.relpath(written, Path.home())
    assert answer("host", "add", "third", *config, f"--write=~/{from_home}")["error"]["code"] == "bad_config"
    assert answer("host", "add", "bad name", *config)["error"]["code"] == "validation_failed"
    assert answer("host", "revoke", "third", *config)["error"]["code"] == "not_found"
    assert json.loads(written.read_text()) == values
    roger("host", "revoke", "second", *config)
    assert [host["hostId"] for host in answer("host", "list", *config)["hosts"] if host["revoked"]] == ["second"]
    roger("host", "add", "second", *config, "--write", written)
    assert json.loads(written.read_text())["credential"] != values["credential"]


def test_a_taken_port_and_a_missing_database_are_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        listen = f"127.0.0.1:{taken.getsockname()[1]}"
        assert f"Cannot listen on {listen}" in roger("coordinator", "--listen", listen).stderr
    missing = roger("coordinator", "--listen", "127.0.0.1:0", "--database-url", f"postgresql:///x?host={tmp_path}")
    assert (missing.returncode, "cannot use Postgres" in missing.stderr) == (1, True)


@pytest.mark.extended
def test_installed_from_a_wheel_the_demo_and_up_work(tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", "venv"], check=True)
    [wheel], python = tmp_path.glob("*.whl"), tmp_path / "venv/bin/python"
    subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", "-q", "--no-deps", wheel], check=True)
    # The dependencies are borrowed. The checkout is not: it gets on the path through a file that this skips.
    [packages] = tmp_path.glob("venv/lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))
    found = subprocess.check_output([python, "-c", "import roger_hostd; print(roger_hostd.__file__)"], text=True)
    assert found.startswith(str(packages))

    program, scratch = tmp_path / "venv/bin/roger", tempfile.mkdtemp()
    monkeypatch.setenv("TMPDIR", scratch)
    demo = roger("demo", program=program)
    left_behind = os.listdir(scratch)
    shutil.rmtree(scratch)
    assert (demo.returncode, left_behind) == (0, [])
    assert re.findall(r"(?m)^  [0-9a-f]{8}  (\w+)", demo.stdout)[:3] == ["accepted", "received", "delivered"]
    deeds = sorted(re.findall(r"(?m)^  worker-\d  (\w+)", demo.stdout))
    assert deeds == ["finishes"] * 4 + ["merges"] * 2 + ["takes"] * 5, demo.stdout
    assert re.search(r"parser.py +Move the parser to the new AST\n.*lexer.py +Likewise the lexer\n", demo.stdout)

    monkeypatch.delenv("TMPDIR")
    with up("--port", 0, program=program):
        assert answer("send", "@me", "hello", program=program)["state"] == "accepted"


@pytest.mark.extended
def test_up_leaves_other_daemons_and_other_fleets_alone(tmp_path):
    config, own = ("--config", tmp_path / "coordinator.json"), tmp_path / "host.json"
    with up("--dir", tmp_path, "--port", 0):
        values = json.loads(own.read_text())
    shutil.move(values["stateDir"], tmp_path / "as if on another machine")
    own.unlink()
    with up("--dir", tmp_path):
        listed = {host["hostId"]: host["revoked"] for host in answer("host", "list", *config)["hosts"]}
    assert listed == {values["hostId"]: False, f"{values['hostId']}-2": False}

    own.write_text(joined := json.dumps(values | {"coordinatorUrl": "https://elsewhere.invalid"}))
    assert "another --dir" in roger("up", "--dir", tmp_path).stderr
    assert own.read_text() == joined


def test_up_on_a_machine_that_has_joined_a_fleet_leaves_its_default_configs_alone(own_home):
    (folder := own_home / ".config/roger-wilco").mkdir(parents=True)
    (folder / "host.json").write_text("{}")
    with up("--port", 0):
        assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("host.json", "{}")]


def test_down_stops_all_that_up_started_and_keeps_its_data(tmp_path):
    assert "has never run" in roger("down").stderr
    with up("--port", 0) as (process, _):
        sent, started = answer("send", "@me", "still here?"), psutil.Process(process.pid).children(recursive=True)
        assert answer("down", "--dir", tmp_path)["error"]["code"] == "not_found"
        with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as harness:
            with Channel({"session": "s", "harness": "pi", "pid": harness.pid}) as agent:
                agent.call("whoami")
            by_agent = subprocess.run([ROGER, "down"], env=os.environ | {"PI_SESSION_ID": "s"}, capture_output=True)
            assert (by_agent.returncode, b"Only a person" in by_agent.stderr, process.poll()) == (1, True, None)
            assert answer("down")["stopped"]
        assert (process.poll(), bool(started), list(filter(is_alive, started))) == (0, True, [])
    assert ((again := roger("down")).returncode, "was not up" in again.stdout) == (0, True)
    with up():
        assert answer("read", sent["id"], "--person")["body"] == "still here?"


def test_down_spares_a_process_that_only_has_the_pid_of_an_up_in_a_container(tmp_path):
    (tmp_path / "coordinator.json").write_text("{}")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as bystander, down.holding_lock(str(tmp_path)):
        (tmp_path / "up.lock").write_text(f"`roger up` (PID {bystander.pid})")
        assert (answer("down", "--dir", tmp_path)["error"]["code"], bystander.poll()) == ("unavailable", None)


@pytest.mark.extended
def test_a_worker_outlives_up_and_is_found_by_the_next(fleet, monkeypatch, tmp_path):
    with closing(Site(fleet, monkeypatch)):
        monkeypatch.setenv("PATH", os.environ["PATH"] + os.pathsep + os.defpath)
        try:
            with up("--port", 0) as (process, started):
                assert answer("spawn", "pi", "--alias", "w", "--person")["workers"][0]["state"] == "ready"
                process.kill()
            with up():
                assert answer("peek", "w", "--person")["state"] == "ready"
                assert answer("down")["stopped"]
            with up():
                assert answer("peek", "w", "--person")["state"] == "ready"
                assert answer("stop", "w", "--person")["state"] == "stopped"
        finally:
            end_all(configs.host(started["config"]))
