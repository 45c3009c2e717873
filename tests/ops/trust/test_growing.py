"""`roger up` becomes a fleet, with real processes."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import pytest

from roger_ops import configs
from roger_ops.local_fleet import free_port
from tests.rig.waiting import until
from tests.support.fleet import ROGER


class Machine:
    """A home folder, and the words that put a command in its network."""

    def __init__(self, home, *entry):
        home.mkdir()
        self.home, self.entry, self.environment = home, entry, os.environ | {"HOME": str(home)}

    def run(self, *command, **variables):
        return subprocess.run(
            [*self.entry, *command],
            cwd=self.home,
            env=self.environment | {"ROGER_WILCO_WORKSPACE": "app"} | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    def roger(self, *arguments, **variables):
        done = self.run(ROGER, *arguments, "--json", **variables)
        assert "Traceback" not in done.stderr, done.stderr
        return json.loads(done.stdout)

    def ip(self, words):
        done = self.run("ip", *words.split())
        assert done.returncode == 0, done.stderr

    def receive(self, name):
        def lines():
            return self.run(ROGER, "receive", "--as", name).stdout.splitlines()

        return [json.loads(line)["body"] for line in until(lines, f"mail for {name}", report=self.log)]

    def log(self):
        return (self.home / "log").read_text()

    @contextmanager
    def running(self, *arguments):
        with (
            (self.home / "log").open("ab") as log,
            subprocess.Popen([*self.entry, ROGER, *arguments], env=self.environment, stdout=log, stderr=log) as process,
        ):
            try:
                until(lambda: process.poll() or self.roger("address").get("online"), "its daemon", report=self.log)
                assert process.returncode is None, self.log()
                yield
            finally:
                process.terminate()


def first_machine(tmp_path, database_url, *entry):
    machine = Machine(tmp_path / "first", *entry)
    config = machine.home / ".local/state/roger-wilco/coordinator.json"
    configs.write(str(config), {"stateDir": ".", "listen": "127.0.0.1:7073", "databaseUrl": database_url})
    return machine


def test_up_grows_with_its_addresses_and_mail(tmp_path, database_url):
    first, second = first_machine(tmp_path, database_url), Machine(tmp_path / "second")
    port = free_port()
    with first.running("up", "--port", str(port)):
        address = first.roger("address", "--as", "early")["address"]
        first.roger("send", "early", "from before")
    with first.running("up", "--public-url", "https://localhost"):
        assert (
            second.roger("join", first.roger("host", "invite", "second")["code"])["url"] == f"https://localhost:{port}"
        )
        with second.running("hostd"):
            assert second.roger("send", address, "from afar")["state"] == "accepted"
        assert first.receive("early")[0] == "from before"


@contextmanager
def network():
    """Yields the ID of a process that holds a new, empty network namespace."""
    command = ["unshare", "--net", "sh", "-c", "echo; exec cat"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline(), "Making a network namespace needs root, and util-linux."
        yield holder.pid


@pytest.mark.extended
def test_a_coordinator_and_two_hosts_in_networks_of_their_own(tmp_path, database_url):
    with ExitStack() as stack:
        holders = [stack.enter_context(network()) for _ in range(3)]
        entries = [("nsenter", f"--net=/proc/{pid}/ns/net") for pid in holders]
        hub = first_machine(tmp_path, database_url, *entries[0])
        hosts = a, b = Machine(tmp_path / "a", *entries[1]), Machine(tmp_path / "b", *entries[2])
        for words in ("link set lo up", "link add lan type bridge", "addr add 10.73.0.1/24 dev lan", "link set lan up"):
            hub.ip(words)
        for number, host in enumerate(hosts, 1):
            hub.ip(f"link add port{number} type veth peer name eth0 netns {holders[number]}")
            hub.ip(f"link set port{number} master lan up")
            for words in ("link set lo up", f"addr add 10.73.0.1{number}/24 dev eth0", "link set eth0 up"):
                host.ip(words)
        for machine in (hub, *hosts):  # whatever proxy this machine uses, these have no way to it
            machine.environment["no_proxy"] = "*"

        with hub.running("up"):
            early = hub.roger("address", "--as", "early")["address"]
        stack.enter_context(hub.running("up", "--public-url", "https://10.73.0.1"))
        for name, host in zip("ab", hosts, strict=True):
            url = host.roger("join", hub.roger("host", "invite", name)["code"])["url"]
            assert url == "https://10.73.0.1:7073"
            stack.enter_context(host.running("hostd"))
        b.roger("address", "--as", "bob")
        assert a.roger("send", "bob", "across")["state"] == "accepted"
        assert b.receive("bob") == ["across"]

        token = hub.roger("token", "add", "ci")["token"]
        assert a.roger("send", early, "by token", ROGER_WILCO_TOKEN=token)["state"] == "accepted"
        assert hub.receive("early") == ["by token"]

        asking = "import http.client as h; c = h.HTTPConnection('10.73.0.1:7073'); c.request('GET', '/health')"
        assert a.run(sys.executable, "-c", f"{asking}; print(c.getresponse().status)").stdout == "403\n"

        hub.roger("host", "revoke", "b")
        until(lambda: "unauthorized" in b.log(), "the revoked daemon to be refused", report=b.log)
        assert token[-20:] not in hub.log()
