"""A coordinator and daemons on a thread of the test's process, with real Postgres, SQLite and sockets.

Tests stay synchronous, and time passes only when they say so. For signals, see `roger_ops.local_fleet`.
"""

import asyncio
import json
import os
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

import asyncpg
import httpx
import uvloop

from roger_contract import ids
from roger_contract.models.local import Hello, Transcript
from roger_contract.settings import CoordinatorSettings, Policy
from roger_coordinator import server
from roger_coordinator.upkeep import sweeper
from roger_hostd import daemon
from roger_ops import configs, enrolment
from roger_wilco import Client
from tests.rig.waiting import until

ROGER = str(Path(sys.executable).with_name("roger"))
_TRUST_STORE = httpx.create_ssl_context()  # loading it takes longer than most tests' requests


def _is_disconnected(link):
    """Whether a host has found the coordinator gone. One that was only told "is stopping" has not yet."""
    return not link.online and "is stopping" not in str(link.problem)


class Service:
    """An async context manager that is held open on the fleet's loop."""

    def __init__(self, fleet, manager):
        self._fleet = fleet
        self.value = fleet.run(self._enter(manager))

    async def _enter(self, manager):
        entered, self._stop = asyncio.Future(), asyncio.Event()

        async def hold():
            async with manager as value:
                entered.set_result(value)
                await self._stop.wait()

        self._task = asyncio.create_task(hold())
        await asyncio.wait([entered, self._task], return_when=asyncio.FIRST_COMPLETED)
        return entered.result() if entered.done() else self._task.result()

    def is_running(self):
        return not (self._task.done() or self._task.cancelling())

    def stop(self):
        """Raises whatever killed one of its loops."""

        async def finish():
            self._stop.set()
            await self._task

        self._fleet.run(finish())


class Host:
    def __init__(self, fleet, name, **settings):
        self.fleet, self.name, self.config = fleet, name, fleet.folder / f"{name}.json"
        self._service = None
        self.is_cut_off = False  # set by a test that has cut its link, so that time passes without its heartbeats
        values = fleet.transact(lambda tx: enrolment.enrol(tx, name, fleet.url, str(self.config)))
        configs.write(str(self.config), values | settings)
        self.credential, self.state_dir = values["credential"], Path(configs.host(str(self.config)).state_dir)
        self.start()

    @property
    def parts(self):
        return self._service.value

    def start(self):
        read = partial(configs.host, str(self.config))
        self._service = Service(self.fleet, daemon.running(read(), self.fleet.clock, read))
        if self.fleet.coordinator:
            until(lambda: self.parts.link.online or self.parts.link.problem, f"{self.name} to connect")

    def stop(self):
        if service := self._service:
            self._service = None
            service.stop()

    @property
    def running(self):
        return self._service is not None

    def beat(self):
        self.fleet.run(self.parts.heartbeat.beat())

    def client(self, *args, **kwargs):
        return self.fleet.closing(Client(*args, config=self.config, **kwargs))

    def agent(self, alias=None, **hello):
        return self.fleet.closing(Agent(self, alias, **hello))

    def http(self, session=None):
        headers = {"Authorization": f"Bearer {self.credential}"} | ({"Roger-Session": session} if session else {})
        client = httpx.Client(base_url=f"{self.fleet.url}/v1", headers=headers, timeout=30, verify=_TRUST_STORE)
        return self.fleet.closing(client)

    def environment(self, **more):
        return os.environ | {"ROGER_WILCO_CONFIG": str(self.config)} | more

    def roger(self, *arguments, input=b"", cwd=None, **variables):
        """Run the real command. Its output must never hold a traceback."""
        done = subprocess.run(
            [ROGER, *arguments],
            input=input,
            cwd=cwd,
            env=self.environment(**variables),
            capture_output=True,
            timeout=60,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def json(self, command, *arguments, **options):
        return json.loads(self.roger(command, "--json", *arguments, **options).stdout)


class Agent(Client):
    """A session with a plain transcript (unless `transcript=None`), which is live while the test runs."""

    def __init__(self, host, alias, **hello):
        self.host, self.id = host, hello.pop("session", None) or ids.mint()
        self.transcript = host.fleet.folder / f"{self.id}.jsonl"
        defaults = {"workspace": "app", "pid": os.getpid(), "transcript": Transcript("plain", str(self.transcript))}
        super().__init__(Hello(session=self.id, alias=alias, **defaults | hello), config=host.config)
        try:
            self.at = self.address().address
        except BaseException:
            self.close()
            raise

    def save(self, text, role="user"):
        with self.transcript.open("a") as file:
            file.write(json.dumps({"session": self.id, "role": role, "text": text}) + "\n")

    def expect(self, count=1):
        """Wait until this many messages are pending on its host, and return their envelopes."""
        until(lambda: self.verify().count >= count, f"{count} messages to be pending")
        return [json.loads(offer.line) for offer in self.receive().offers]

    def take(self, count=1):
        """Wait for this many messages, save them to the transcript as a harness would, and return their envelopes."""
        until(lambda: self.verify().count >= count, f"{count} messages to be pending")
        mail = self.receive()
        self.save(mail.text)
        self.verify()
        if self.host.parts.link.online:
            self.host.fleet.run(self.host.parts.reporter.flush())
        return [json.loads(offer.line) for offer in mail.offers]

    def exit(self):
        """Leave, and have its host report that at once."""
        self.leave()
        self.host.beat()

    def sees(self, message_id, state):
        """Wait until a message is in this state, and return its status."""
        until(lambda: self.status(message_id).state == state, state, report=lambda: self.status(message_id))
        return self.status(message_id)

    def mailbox(self):
        """Everything that the coordinator has accepted for it."""
        return self.inbox(limit=200).messages


class Fleet:
    def __init__(self, folder, database_url, **policy):
        self.folder, self.database_url = folder, database_url
        self.settings = CoordinatorSettings(state_dir=str(folder), listen="127.0.0.1:0", policy=Policy(**policy))
        self.hosts, self._closers, self.offset, self._service = {}, [], 0, None
        self._loop = uvloop.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="fleet")
        self._thread.start()
        self.start_coordinator()

    def close(self):
        try:
            self.close_hosts()
            self.stop_coordinator()
        finally:
            self._loop.call_soon_threadsafe(self._loop.stop)
            self._thread.join()

    def close_hosts(self):
        """Close all that was given to `closing`, and stop and forget every host."""
        while self._closers:
            self._closers.pop(0).close()
        for host in self.hosts.values():
            host.stop()
        self.hosts = {}

    def is_healthy(self):
        """Whether the coordinator runs, and none of its loops has died."""
        return bool(self._service and self._service.is_running())

    def closing(self, thing):
        self._closers.append(thing)
        return thing

    def run(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(120)

    @property
    def coordinator(self):
        return self._service and self._service.value

    def start_coordinator(self):
        listener = server.bind(self.settings.listen)
        self.settings.listen = f"127.0.0.1:{listener.getsockname()[1]}"
        self.url = f"http://{self.settings.listen}"
        self._service = Service(self, server.running(self.settings, self.database_url, listener))
        for host in self._running_hosts():
            until(lambda host=host: host.parts.link.online, f"{host.name} to reconnect")

    def stop_coordinator(self):
        if service := self._service:
            self._service = None
            service.stop()
            for host in self._running_hosts():
                until(lambda host=host: _is_disconnected(host.parts.link), f"{host.name} to notice")

    def restart_coordinator(self, **settings):
        self.stop_coordinator()
        self.settings = replace(self.settings, **settings)
        self.start_coordinator()

    @contextmanager
    def replica(self):
        """Run a second coordinator on the same database, and give its URL."""
        service = Service(self, server.running(self.settings, self.database_url, server.bind("127.0.0.1:0")))
        try:
            yield f"http://127.0.0.1:{service.value.port}"
        finally:
            service.stop()

    def host(self, name="a", **settings):
        if name not in self.hosts:
            self.hosts[name] = Host(self, name, **settings)
        return self.hosts[name]

    def agent(self, alias=None, host="a", **hello):
        return self.host(host).agent(alias, **hello)

    def transact(self, work):
        return self.run(self.coordinator.database.transact(work))

    def sql(self, query, *arguments):
        return self.transact(lambda tx: tx.db.fetch(query, *arguments))

    def sql_directly(self, query):
        """Run a query on a connection of its own, which needs no coordinator."""

        async def fetch():
            db = await asyncpg.connect(self.database_url)
            try:
                return await db.fetch(query)
            finally:
                await db.close()

        return self.run(fetch())

    def await_waits(self, count=1):
        until(lambda: len(self.sql("SELECT DISTINCT call FROM waits")) == count, f"{count} blocked waits")

    def await_blocked(self, topic):
        until(lambda: self.coordinator.wakeups.watches(topic), f"a request to block on {topic}")

    def clock(self):
        return time.time() + self.offset

    def advance(self, seconds, *, coordinator_was_up=True, sweep=True):
        """Let time pass. Daemons that run go on vouching for their live sessions meanwhile."""
        for host in self._hosts_in_reach():
            host.beat()  # whatever has happened so far, happened before
        self.offset += seconds

        async def move_clock(tx):
            await tx.db.execute("UPDATE coordinator SET uptime = uptime(), ticked_at = clock()")
            await tx.db.execute(
                "CREATE OR REPLACE FUNCTION clock() RETURNS timestamptz LANGUAGE sql STABLE"
                f" AS $$SELECT statement_timestamp() + interval '{self.offset} seconds'$$"
            )
            if coordinator_was_up:
                await tx.db.execute("UPDATE coordinator SET uptime = uptime + $1, ticked_at = clock()", float(seconds))

        self.transact(move_clock)
        for host in self._hosts_in_reach():
            host.beat()
        if sweep:
            assert self.run(sweeper.sweep(self.coordinator.database)), "a step of the sweep failed"
            for host in self._running_hosts():
                self.run(host.parts.housekeeping.round())
                self._loop.call_soon_threadsafe(host.parts.outbox.changed.set)

    def _hosts_in_reach(self):
        return [host for host in self._running_hosts() if not host.is_cut_off]

    def _running_hosts(self):
        return [host for host in self.hosts.values() if host.running]
