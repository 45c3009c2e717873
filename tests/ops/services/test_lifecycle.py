"""Readiness, the watchdog, and stopping in time, with real processes."""

import asyncio
import os
import re
import shlex
import signal
import socket
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from roger_ops import configs, lifetime
from roger_ops.services.notify import Notifier
from roger_wilco import Client
from tests.ops.command import roger
from tests.ops.services.stage import entries
from tests.rig.processes import is_alive
from tests.rig.waiting import until
from tests.support.fleet import ROGER
from tests.support.traffic import hello


@contextmanager
def started(command, **options):
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def notify_socket():
    with tempfile.TemporaryDirectory() as short, socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(f"{short}/notify")
        listener.settimeout(45)
        yield listener


def stops_in_time(process):
    """Send SIGTERM, and wait for a clean exit. The slack is for a busy machine: with no limit it takes 30 s."""
    process.terminate()
    return process.wait(lifetime._STOP_SECONDS + 15) == 0


@pytest.mark.usefixtures("private_postgres")
def test_the_unit_from_up_service_gets_ready_pings_and_stops(init, ask):
    unit = Path(ask("up", "--service", "--port", 0)["path"]).read_text()
    assert init.calls()[-1].endswith("restart roger-up.service")
    [command], variables = (re.findall(rf"^{key}=(.*)", unit, re.MULTILINE) for key in ("ExecStart", "Environment"))
    environment = dict(shlex.split(variable)[0].split("=", 1) for variable in variables)
    with notify_socket() as systemd, ThreadPoolExecutor(1) as pool:
        environment |= {"NOTIFY_SOCKET": systemd.getsockname(), "WATCHDOG_USEC": "150000"}
        with started(
            shlex.split(command), env=environment | {"DBUS_SESSION_BUS_ADDRESS": "disabled:"}, cwd="/"
        ) as process:
            assert systemd.recv(100) == b"READY=1"
            assert [systemd.recv(100) for _ in range(3)] == [b"WATCHDOG=1"] * 3
            # It goes on reading, as systemd does. Unread pings would fill the socket, and the last word be dropped.
            last_words = pool.submit(lambda: b"STOPPING=1" in iter(lambda: systemd.recv(100), b""))
            assert "accepted" in roger("send", "@me", "hello").stdout
            assert stops_in_time(process)
            assert last_words.result()
            assert "stopping" in [entry["message"] for entry in entries(process.stderr.read())]


@pytest.mark.parametrize("is_watched", [True, False])
async def test_pings_come_from_the_event_loop_and_only_for_the_watched_process(monkeypatch, is_watched):
    with notify_socket() as systemd:
        monkeypatch.setenv("NOTIFY_SOCKET", systemd.getsockname())
        monkeypatch.setenv("WATCHDOG_USEC", "3000")
        monkeypatch.setenv("WATCHDOG_PID", str(os.getpid() if is_watched else os.getppid()))
        Notifier().ready()
        assert "NOTIFY_SOCKET" not in os.environ
        assert systemd.recv(100) == b"READY=1"
        if is_watched:
            assert systemd.recv(100) == b"WATCHDOG=1"
        systemd.settimeout(0.1)
        with pytest.raises(TimeoutError):  # this very call has the loop stuck
            systemd.recv(100)
        if is_watched:
            systemd.settimeout(45)
            assert await asyncio.to_thread(systemd.recv, 100) == b"WATCHDOG=1"


def test_a_database_that_never_answers_means_no_readiness_and_a_prompt_stop():
    with notify_socket() as systemd, socket.create_server(("127.0.0.1", 0)) as mute:
        url = f"postgresql://roger:a-password@127.0.0.1:{mute.getsockname()[1]}/roger"
        command = [ROGER, "coordinator", "--listen", "127.0.0.1:0", "--database-url", url]
        mute.settimeout(45)
        with started(command, env=os.environ | {"NOTIFY_SOCKET": systemd.getsockname()}) as process, mute.accept()[0]:
            assert stops_in_time(process)
            assert systemd.recv(100) == b"STOPPING=1"
            assert "a-password" not in process.stderr.read()


@pytest.mark.extended
def test_sigterm_ends_each_in_time_whatever_the_others_do(processes):
    assert lifetime._STOP_SECONDS < 5
    coordinator = psutil.Process(processes.processes["coordinator"].pid)
    postgres = [child for child in coordinator.children(recursive=True) if "postgres" in child.name()]
    credential = configs.read(str(processes.config("b")))["credential"]
    with (
        Client(hello(processes, "alice"), config=processes.config("a")) as alice,
        Client(hello(processes, "bob"), config=processes.config("b")) as bob,
        socket.socket() as unread,
        ThreadPoolExecutor(1) as pool,
    ):
        bob.whoami()
        assert stops_in_time(processes.processes.pop("b"))

        # A stream that nobody reads, with more mail than the sockets' buffers hold.
        unread.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        unread.connect(("127.0.0.1", processes.port))
        unread.sendall(f"GET /v1/stream HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {credential}\r\n\r\n".encode())
        assert b" 200 " in unread.recv(20)
        for _ in range(100):
            sent = alice.send("bob", 'a secret body"' + '"' * 60_000)

        coordinator.suspend()
        waiting = pool.submit(alice._channel.call_once, "wait", {"ids": [sent.id]})  # `wait` would outlast the daemon
        until(waiting.running, "the request")
        assert stops_in_time(processes.processes.pop("a"))
        coordinator.resume()

        for child in postgres:
            child.suspend()
        try:
            assert stops_in_time(processes.processes.pop("coordinator"))
        finally:
            for child in postgres:
                if child.is_running():
                    child.send_signal(signal.SIGCONT)
    until(lambda: not any(map(is_alive, postgres)), "Postgres to stop")
    for name in ("coordinator", "a", "b"):
        assert entries(processes.log(name))
        assert not any(word in processes.log(name) for word in ("a secret body", credential))
