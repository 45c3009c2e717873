"""The fleet that faults are done to: real processes, with a relay on every link.

agents ─ daemon ─ relay ─▶ any replica ─ relay ─▶ the primary
"""

import asyncio
import json
import os
import random
import shutil
import socket
import sys
import tempfile
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from roger_ops.postgres import account, programs
from tests.faults import relays, shim
from tests.faults.history import Recorder
from tests.faults.postgres import AWAY, Postgres, url_of
from tests.faults.programs import Program, eventually

ROOT = Path(__file__).parents[2]
_OUT_OF_THE_WAY = [
    "sendsPerMinute",
    "undelivered",
    "undeliveredQuiet",
    "pairEvents",
    "directLoopWarn",
    "directLoopStop",
]
POLICY = dict.fromkeys(_OUT_OF_THE_WAY, 10**9) | {"liveSeconds": 60, "stallSeconds": 10**6, "claimGraceSeconds": 10**6}
_ROLE_IS_HELD = "SELECT NOT exited FROM sessions JOIN presence ON session = id WHERE alias = 'builder'"


@dataclass
class Cast:
    replicas: int = 2
    hosts: int = 3
    agents: int = 6
    workers: int = 3  # of a queue, which has a planner if it has any
    rate: int = 120  # messages a second, from all agents together
    longest: int = 6000  # words in a body
    attaching: float = 0.02  # the share of messages that have files
    planted: tuple[str, ...] = ()  # bugs: see `planted.py`
    postgres: dict = field(default_factory=dict)  # its settings
    tracer: object = None  # gives the words that go before a program's command


class Replica(Program):
    def __init__(self, stage, name):
        self.config = stage.folder / f"{name}.json"
        super().__init__(stage, name, [*stage.roger, "coordinator", self.config])
        self.relay = relays.Relay(name, lambda: asyncio.open_unix_connection(stage.primary.socket), relays.postgres)

    async def open(self, stack):
        # Bound but not listening, this keeps the port from strangers while the replica is dead.
        keeper = stack.enter_context(socket.socket())
        keeper.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        keeper.bind(("127.0.0.1", 0))
        self.port = keeper.getsockname()[1]
        (door := self._stage.commons / self.name).mkdir()
        stack.callback((await asyncio.start_unix_server(self.relay.serve, door / ".s.PGSQL.5432")).close)
        settings = {"listen": f"127.0.0.1:{self.port}", "stateDir": ".", "databaseUrl": url_of(door), "policy": POLICY}
        self.config.write_text(json.dumps(settings))

    async def answers(self):
        with suppress(OSError):
            async with asyncio.timeout(2):
                reader, writer = await asyncio.open_connection("127.0.0.1", self.port)
                try:
                    writer.write(b"GET /health HTTP/1.0\r\n\r\n")
                    return b" 200 " in await reader.readline()
                finally:
                    writer.close()


class Daemon(Program):
    def __init__(self, stage, name):
        self.config, self.state = stage.folder / f"{name}.json", stage.folder / f"{name}.state"
        super().__init__(stage, name, [*stage.roger, "hostd", self.config])
        self.relay = relays.Relay(name, stage.dial_any_replica, relays.http)

    async def open(self, stack):
        server = await asyncio.start_server(self.relay.serve, "127.0.0.1", 0)
        stack.callback(server.close)
        url, config = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", self._stage.replicas[0].config
        await self._stage.command("host", "add", self.name, "--config", config, "--write", self.config)
        self.config.write_text(json.dumps(json.loads(self.config.read_text()) | {"coordinatorUrl": url}))
        (self._stage.folder / "transcripts" / self.name).mkdir()

    async def answers(self):
        """Its health, if it does."""
        return await asyncio.to_thread(_health, self.state)


def _health(state):
    with suppress(OSError, ValueError), socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(2)
        connection.connect(os.path.realpath(state / "hostd.sock"))
        connection.sendall(b'{"id":1,"method":"health"}\n')  # with no hello, which would register a session
        with connection.makefile("rb") as lines:
            return json.loads(lines.readline()).get("result")


class Agent(Program):
    def __init__(self, stage, name, daemon):
        super().__init__(stage, name, [])
        self.daemon, self._runs = daemon, 0

    @property
    def transcript(self):
        return self._stage.folder / "transcripts" / self.daemon.name / f"{self.name}.jsonl"

    def revive(self):
        if not self.running:
            self._runs += 1
            arguments = [self._stage.folder, self.name, self.daemon.name, f"{self._stage.seed}.{self._runs}"]
            self.command = [sys.executable, "-m", "tests.faults.agent", *arguments]
            super().revive()

    async def answers(self):
        """Whether the coordinator has it on the host where it runs."""
        with suppress(*AWAY):
            host = await self._stage.primary.value(f"SELECT host FROM sessions WHERE id = '{self.name}'")
            return self.running and host == self.daemon.name


class RolePlayer(Program):
    """The lead that sends to a role, or the role's holder: see `role.py`."""

    def __init__(self, stage, name, daemon):
        super().__init__(stage, name, [])
        self.daemon = daemon

    def revive(self):
        self.command = [sys.executable, "-m", "tests.faults.role", self.name, self._stage.folder, self.daemon.name]
        super().revive()

    async def answers(self):
        """Whether the role has a live holder, which is all that the lead needs too."""
        with suppress(*AWAY):
            return self.running and await self._stage.primary.value(_ROLE_IS_HELD)


class Planner(Program):
    """Sends jobs to the queue: see `team.py`."""

    def __init__(self, stage, daemon):
        arguments = [stage.folder, daemon.name, "planner", stage.seed]
        super().__init__(stage, "planner", [sys.executable, "-m", "tests.faults.team", *arguments])

    async def answers(self):
        return self.running


class Worker(Program):
    def __init__(self, stage, name, daemon):
        super().__init__(stage, name, [])
        self.daemon, self.replacements, self._runs = daemon, 0, 0

    @property
    def alias(self):
        return f"{self.name}-{self.replacements}"

    def revive(self):
        if not self.running:
            self._runs += 1
            arguments = [self._stage.folder, self.daemon.name, self.alias, f"{self._stage.seed}.{self._runs}"]
            self.command = [sys.executable, "-m", "tests.faults.team", *arguments]
            super().revive()

    async def answers(self):
        """Whether it is a live member of the queue."""
        is_member = "SELECT true FROM member_states WHERE state <> 'gone' AND session"
        return self.running and await self._ask(is_member, self.alias)

    async def has_job(self):
        return await self._ask("SELECT true FROM open_tasks WHERE owner", self.alias)

    async def has_exited(self, alias):
        return await self._ask("SELECT exited FROM presence WHERE session", alias)

    async def _ask(self, query, alias):
        with suppress(*AWAY):
            return await self._stage.primary.value(f"{query} IN (SELECT id FROM sessions WHERE alias = '{alias}')")


class Stage:
    def __init__(self, folder, commons, cast, seed):
        self.folder, self.commons, self.cast, self.seed = folder, commons, cast, seed
        for name in ("history", "logs", "resting", "transcripts", "role", "team", "home"):
            (folder / name).mkdir()
        self.history, self._rng = Recorder(folder), random.Random(seed)
        self.account = account.for_folder(commons.stat())
        os.chown(commons, self.account.uid, self.account.gid)
        self.postgres_programs, self.shim = programs.find(None, self.account, print), shim.build(commons)
        self.environment = {"PATH": os.defpath, "HOME": str(folder / "home"), "PYTHONPATH": str(ROOT), "LC_ALL": "C"}
        self.environment["ROGER_WILCO_DESKTOP_NOTIFICATIONS"] = "false"
        self.environment |= {name: os.environ[name] for name in ["LD_LIBRARY_PATH"] if name in os.environ}
        self.tracer = partial(cast.tracer, commons) if cast.tracer else lambda _: []
        entry = ["tests.faults.planted", ",".join(cast.planted)] if cast.planted else ["roger_ops"]
        self.roger = [sys.executable, "-m", *entry]
        self.programs = []  # those that are kept running
        self.primary = Postgres(self, **cast.postgres)
        self.replicas = [Replica(self, f"replica-{n + 1}") for n in range(cast.replicas)]
        self.daemons = [Daemon(self, f"host-{n + 1}") for n in range(cast.hosts)]
        self.agents = [Agent(self, f"agent-{n + 1}", self.daemons[n % cast.hosts]) for n in range(cast.agents)]
        self.holders = [RolePlayer(self, "holder", self.daemons[-1])]
        self.lead = RolePlayer(self, "lead", self.daemons[0])
        self.workers = [Worker(self, f"worker-{n + 1}", self.daemons[n % cast.hosts]) for n in range(cast.workers)]
        self.planners = [Planner(self, self.daemons[0])] if cast.workers else []

    async def command(self, *arguments):
        process = await asyncio.create_subprocess_exec(
            *[sys.executable, "-m", "roger_ops", *map(str, arguments)],
            env=self.environment,
            stdin=asyncio.subprocess.DEVNULL,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
        )
        output, _ = await process.communicate()
        assert process.returncode == 0, output.decode()
        return output.decode()

    async def dial_any_replica(self):
        for replica in self._rng.sample(self.replicas, len(self.replicas)):
            with suppress(OSError):
                return await asyncio.open_connection("127.0.0.1", replica.port)
        raise ConnectionRefusedError

    def start_traffic(self):
        sessions = [agent.name for agent in self.agents]
        traffic = {"sessions": sessions, "rate": self.cast.rate / len(sessions), "longest": self.cast.longest}
        traffic["attaching"] = self.cast.attaching
        (draft := self.folder / "traffic.draft").write_text(json.dumps(traffic))
        draft.rename(self.folder / "traffic.json")
        for flag in self.folder.glob("resting/*"):
            flag.unlink(missing_ok=True)

    def stop_traffic(self):
        (self.folder / "traffic.json").unlink()

    async def raise_curtain(self, stack):
        await self.primary.create()
        for replica in self.replicas:
            await replica.open(stack)
        await self._start(self.replicas)
        await asyncio.gather(*(daemon.open(stack) for daemon in self.daemons))
        await self._start(self.daemons)
        await self._start([*self.agents, *self.holders, *self.workers])
        await self._start([self.lead, *self.planners])

    async def _start(self, group):
        self.programs += group
        for program in group:
            assert await eventually(program.answers, 120), f"{program.name} did not start: see {self.folder}/logs"

    async def keep_running(self):
        while True:
            for program in self.programs:
                program.revive()
            await asyncio.sleep(0.1)

    def close(self):
        for program in self.programs[::-1]:
            program.discard() if isinstance(program, Postgres) else program.kill()
        for daemon in self.daemons:  # in a deep folder, its socket is elsewhere, and only a clean stop removes it
            if (link := daemon.state / "hostd.sock").is_symlink():
                shutil.rmtree(link.resolve().parent, ignore_errors=True)
        for traces in self.commons.glob("trace.*"):
            shutil.move(traces, self.folder / "logs")
        self.history.close()


@asynccontextmanager
async def staged(folder, cast, seed):
    async with AsyncExitStack() as stack:
        # What Postgres needs is apart, since it may run as a user who cannot reach the run's folder.
        commons = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="roger-faults-")))
        stage = Stage(folder, commons, cast, seed)
        stack.callback(stage.close)
        stack.callback(asyncio.create_task(stage.keep_running()).cancel)
        await stage.raise_curtain(stack)
        yield stage
