"""A coordinator and two daemons of our own, as capped processes on loopback, and two sessions that must not suffer."""

import json
import os
import re
import secrets
import select
import socket
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import psutil

from roger_contract import limits
from roger_contract.models.local import Hello, Transcript
from roger_ops.local_fleet import LocalFleet
from roger_wilco import Client, channel
from tests.rig.waiting import TIMEOUT, until

DESCRIPTORS = 1024
CAPS = {"RLIMIT_DATA": [768 * limits.MIB] * 2, "RLIMIT_CPU": [300] * 2, "RLIMIT_NOFILE": [256, DESCRIPTORS]}
PEAK_BYTES = 320 * limits.MIB  # each starts at 60 to 90
SHORT_TIMEOUTS = {"REQUEST_SECONDS": 2, "UNREAD_SECONDS": 2}
_POLICY = dict.fromkeys(("sendsPerMinute", "pairEvents", "directLoopWarn", "directLoopStop"), 10**6)


@contextmanager
def running(folder, postgres, hosts=("a", "b"), shortened=SHORT_TIMEOUTS, policy=None, **settings):
    policy = _POLICY | (policy or {})
    with postgres.database() as url, Target(folder, databaseUrl=url, policy=policy, **settings) as target:
        target.database_url = url
        for host in hosts:
            target.add_host(host)
        target.environment |= {
            "HOME": str(folder),
            "PYTHONPATH": str(Path(__file__).with_name("capped")),
            "TARGET_CAPS": json.dumps(CAPS),
            "TARGET_LIMITS": json.dumps(shortened),
        }
        target.start("coordinator")
        target.start(*hosts)
        with ExitStack() as target.closers:
            if hosts:
                target.alice, target.bob = target.agent("alice", "a"), target.agent("bob", "b")
                target.serves_others()
            yield target


class Target(LocalFleet):
    def agent(self, name, host):
        path = self.folder / f"{name}.jsonl"
        hello = Hello(session=name, pid=os.getpid(), transcript=Transcript("plain", str(path)))
        agent = self.closers.enter_context(Client(hello, config=self.config(host)))
        agent.identity(alias=name, workspace="app")
        agent.id, agent.transcript = name, path
        return agent

    def serves_others(self):
        """Send a message each way, and wait until each is delivered. The daemons must find the evidence unasked."""
        for sender, recipient in ((self.alice, self.bob), (self.bob, self.alice)):
            sent = sender.send(recipient.id, secrets.token_hex(8), priority="quiet")
            assert sent.state == "accepted"
            text = ""
            while sent.id not in text:  # other mail may come first
                text = recipient.receive(wait=TIMEOUT).text
                assert text
                save(recipient, text)
            assert sender.wait([sent.id], timeout=TIMEOUT).messages[0].state == "delivered"

    @contextmanager
    def unharmed(self):
        """After the block, check that each process is alive and small, closed its descriptors, and logged little."""
        before = {name: (self.process(name).num_fds(), len(self.log(name))) for name in self.processes}
        with ExitStack() as self.peers:
            yield self
        if hasattr(self, "alice"):
            self.serves_others()
        for name, (descriptors, logged) in before.items():
            news = self.log(name)[logged:]
            assert (self.processes[name].poll(), '"error"' in news, news.count("\n") < 10) == (None, False, True), news
            status = Path(f"/proc/{self.processes[name].pid}/status").read_text()
            assert int(re.search(r"VmHWM:\s*(\d+)", status)[1]) * limits.KIB < PEAK_BYTES, name
            most = descriptors + 40  # pools of connections
            until(lambda name=name, most=most: self.process(name).num_fds() <= most, f"{name} to close descriptors")

    def process(self, name):
        return psutil.Process(self.processes[name].pid)

    def credential(self, host):
        return json.loads(self.config(host).read_text())["credential"]

    def http(self, credential=None, session=None):
        headers = {"Authorization": credential and f"Bearer {credential}", "Roger-Session": session}
        client = httpx.Client(
            base_url=f"http://127.0.0.1:{self.port}",
            headers={name: value for name, value in headers.items() if value},
            timeout=TIMEOUT,
            trust_env=False,
            verify=False,  # it is plain HTTP, and loading the roots is slow
        )
        return self.peers.enter_context(client)

    def dial(self, first=b""):
        """Open a raw connection to the coordinator's port, with a small receive buffer, and send `first`."""
        peer = self.peers.enter_context(socket.socket())
        peer.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        peer.settimeout(TIMEOUT)
        peer.connect(("127.0.0.1", self.port))
        peer.sendall(first)
        return peer

    def dial_daemon(self, session=None, host="a"):
        """Open a raw connection to a daemon's socket, and say hello as `session` if one is given."""
        peer = self.peers.enter_context(channel.connect(channel.socket_path(str(self.config(host))), TIMEOUT))
        if session:
            assert "result" in ask(peer, "hello", {"session": session, "workspace": "app"})
        return peer


def save(agent, text):
    with agent.transcript.open("a") as file:
        file.write(json.dumps({"session": agent.id, "role": "user", "text": text}) + "\n")


def ask(peer, method, params):
    peer.sendall(channel.frame(1, method, params))
    with peer.makefile("rb") as lines:
        return json.loads(lines.readline())


def write_until_cut_off(peer, piece, pause=0):
    """Send `piece` again and again until the server hangs up, and return all that it said."""
    peer.setblocking(False)
    heard, rest, deadline = b"", b"", os.times().elapsed + TIMEOUT
    while os.times().elapsed < deadline:
        watch = select.poll()  # `select` fails on descriptors over 1,023
        watch.register(peer, (0 if heard else select.POLLIN) | (0 if pause else select.POLLOUT))
        watch.poll(1000 * (pause or 1))
        heard += _available(peer)
        try:
            rest = (rest or piece)[peer.send(rest or piece) :]
        except BlockingIOError:
            pass
        except ConnectionError:
            return heard + _available(peer)
    raise AssertionError(f"The server is still reading. It said: {heard[:200]}")


def _available(peer):
    try:
        return peer.recv(1 << 16)
    except (BlockingIOError, ConnectionError):
        return b""


def is_hung_up(peer):
    """Whether the server has hung up. It reads nothing, since the server would count that as progress."""
    watch = select.poll()
    watch.register(peer, select.POLLRDHUP)
    return bool(watch.poll(0))
