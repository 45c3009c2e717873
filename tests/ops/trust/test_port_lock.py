"""Whoever takes the port of `roger up` while it is down is sent nothing."""

import json
import socket
import subprocess
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from tests.rig.waiting import TIMEOUT, until
from tests.support.fleet import ROGER

pytestmark = pytest.mark.extended


@contextmanager
def running(*arguments):
    with subprocess.Popen([ROGER, *map(str, arguments)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def test_no_credential_goes_to_another_listener(tmp_path, database_url, monkeypatch):
    def roger(*arguments):
        return subprocess.run([ROGER, *arguments, "--config", host], capture_output=True, text=True, timeout=60)

    monkeypatch.setenv("ROGER_WILCO_DATABASE_URL", database_url)
    monkeypatch.setenv("PATH", "")  # no harness of this machine is looked at
    with running("up", "--dir", tmp_path, "--port", 0, "--json") as up:
        started = json.loads(up.stdout.readline())
        host = started["config"]
        assert roger("doctor").returncode == 0
        up.kill()

    with running("hostd", host):
        with socket.create_server(("127.0.0.1", urlsplit(started["url"]).port)) as other:
            other.settimeout(TIMEOUT)
            assert "gets no credential" in roger("doctor").stdout
            for _ in range(3):  # the daemon's attempts too
                with other.accept()[0] as connection:
                    assert connection.recv(1000) == b""
        with running("coordinator", tmp_path / "coordinator.json"):
            until(lambda: roger("doctor").returncode == 0, "the daemon to trust the real coordinator")
