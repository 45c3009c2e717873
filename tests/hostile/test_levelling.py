"""Under steady churn of sessions, connections and mail, nothing grows for good."""

import asyncio
import gc
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import time
from collections import Counter
from contextlib import closing, suppress
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import asyncpg
import pytest

from roger_contract import ids
from roger_contract.limits import DAY, KIB
from roger_contract.models.local import Hello, Transcript
from roger_coordinator.mail import stream
from roger_hostd.inbound.evidence import Evidence
from roger_hostd.upkeep import housekeeping
from roger_wilco import Client
from tests.hostile import target as targets
from tests.hostile.target import save
from tests.rig.waiting import TIMEOUT
from tests.support.fleet import ROGER

_CACHE = type(lru_cache(print))


def visit(resident, config, folder):
    """A session comes, works with one that stays, and ends with a claim held and mail unread."""
    name = ids.mint()
    path = folder / f"{name}.jsonl"
    hello = Hello(
        session=name, workspace="app", pid=os.getpid(), ephemeral=True, transcript=Transcript("plain", str(path))
    )
    with Client(hello, config=config) as guest:
        guest.id, guest.transcript, address = name, path, guest.address().address
        guest.identity(alias=f"guest-{name[-8:]}")
        guest.claim([f"path:src/{name}/**", name], note="About [[the release]]")
        guest.room_join("club")
        task = resident.send(address, "Look at [[the release]]. " + "x" * 1000, task=True, key=name)
        save(guest, guest.receive(wait=TIMEOUT).text)
        guest.verify()
        resident.nudge(task.id)
        guest.reply(task.id, "Done.", move="result")
        resident.react(guest.send("#club", f"Finished {name}.").id)
        resident.cancel(resident.send(address, "Never mind").id)
        resident.send(address, "Too late", task=True)
        guest.leave()
    path.unlink()
    save(resident, resident.receive(wait=TIMEOUT).text)
    resident.verify()


def growing(samples, slack):
    """What stands higher in all of the last third of the samples than in any of the first, by more than its slack."""
    third = len(samples) // 3
    rises = {
        name: min(s[name] for s in samples[-third:]) - max(s[name] for s in samples[:third]) for name in samples[0]
    }
    return {name: rise for name, rise in rises.items() if rise > slack(name)}


def rows(fleet):
    found = {}
    for (table,) in fleet.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'public'"):
        found[f"coordinator.{table}"] = fleet.sql(f"SELECT count(*) FROM {table}")[0][0]

    def count(db):
        tables = [row[0] for row in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        return {table: db.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in tables}

    for name, host in fleet.hosts.items():
        found |= {f"{name}.{table}": number for table, number in fleet.run(host.parts.store.read(count)).items()}
    return found


def empty_bounded_caches():
    """Empty the caches that have a bound: such a cache is no leak, however long it takes to fill."""
    for module in [module for name, module in sys.modules.items() if name.startswith("roger_")]:
        for thing in vars(module).values():
            if type(thing) is _CACHE and thing.cache_info().maxsize:
                thing.cache_clear()


def items():
    """How much each collection holds that belongs to an object of the coordinator or a daemon."""
    empty_bounded_caches()
    gc.collect()
    found = {}
    for thing in gc.get_objects():
        if str(type(thing).__module__).startswith(("roger_hostd", "roger_coordinator")):
            kind = type(thing).__qualname__
            found[kind] = found.get(kind, 0) + 1
            for name, value in getattr(thing, "__dict__", {}).items():
                if isinstance(value, dict | list | set):
                    found[f"{kind}.{name}"] = found.get(f"{kind}.{name}", 0) + len(value)
    return found


def descriptors():
    """Count this process's descriptors by kind, so that pools of sockets, which come and go, hide no other."""
    kinds = Counter()
    for entry in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            kinds[re.sub(r"[0-9a-f-]{36}|\d+", "", os.readlink(entry))] += 1
    return kinds


def leaks(fleet, resident):
    """Run nine rounds, 200 days apart, and return the counts that rise all through the last five."""
    resident.room_join("club")
    samples = []
    for number in range(9):
        for host in "ab":
            visit(resident, fleet.host(host).config, fleet.folder)
        fleet.advance(200 * DAY)
        if number >= 4:
            samples.append(rows(fleet) | items() | descriptors())
    return {name for name in samples[-1] if all(a.get(name, 0) < b.get(name, 0) for a, b in pairwise(samples))}


def test_rows_collections_and_descriptors_level_off(fleet, monkeypatch):
    monkeypatch.setattr(stream, "_FEW_SESSIONS", 0)
    assert leaks(fleet, fleet.agent("alice")) == set()


@pytest.mark.extended
def test_the_check_finds_planted_leaks(fleet, monkeypatch):
    monkeypatch.setattr(stream, "_FEW_SESSIONS", 999)
    monkeypatch.setattr(housekeeping, "drop_old_sightings", lambda *_: None)
    monkeypatch.setattr(Evidence, "forget", lambda *_: fleet.closing(open(os.devnull)))  # noqa: SIM115
    assert leaks(fleet, fleet.agent("alice")) >= {"a.sightings", "Evidence._bookmarks", "Stream._sent", os.devnull}


def test_serve_remembers_only_so_many_lines(fleet, alice, bob):
    """Those that it has forgotten, and that the transcript still lacks, come again after a restart."""
    environment = bob.host.environment(
        PYTHONPATH=str(Path(__file__).with_name("capped")),
        TARGET_CAPS="{}",
        TARGET_LIMITS='{"SERVED_LINES": 2}',
        ROGER_WILCO_SESSION=bob.id,
    )
    with subprocess.Popen(
        [ROGER, "serve"], env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as serve:
        try:
            for body in "abc":
                alice.send("bob", body)
                assert json.loads(serve.stdout.readline())["body"] == body
            bob.host.stop(), bob.host.start()
            assert json.loads(serve.stdout.readline())["body"] == "a"
            alice.send("bob", "d")
            assert json.loads(serve.stdout.readline())["body"] == "d"
        finally:
            serve.terminate()


@pytest.mark.extended
@pytest.mark.timeout(0)
def test_memory_descriptors_and_files_level_off_in_real_processes(tmp_path, postgres):
    """Retention takes seconds here, not days. LEVELLING_SECONDS makes the run longer, and -s shows the figures."""
    shortened = {
        "HEARTBEAT_SECONDS": 1,
        "HOST_RETENTION_SECONDS": 2,
        "HOST_SESSION_SECONDS": 8,
        "DAY": 0.3,
        "MINUTE": 0.4,
    }
    policy = {"retentionSeconds": 2, "rememberSeconds": 4, "registrationSeconds": 15, "liveSeconds": 10}
    seconds, samples, visits = float(os.environ.get("LEVELLING_SECONDS", "120")), [], 0
    with targets.running(tmp_path, postgres, shortened=shortened, policy=policy) as target, target.unharmed():
        target.alice.room_join("club")
        began = time.monotonic()
        for part in range(1, 13):
            while time.monotonic() < began + seconds * part / 12:  # at a steady rate, so that the level is one too
                visit(target.alice, target.config("ab"[visits % 2]), tmp_path)
                target.serves_others()
                with target.dial(b"GET /health HTTP/1.1\r\n"), target.dial_daemon():
                    visits += 1
                time.sleep(max(began + visits / 2 - time.monotonic(), 0))
            samples.append(sizes(target))
    print(f"\n{visits} sessions", *(f"{name}: {[s[name] for s in samples]}" for name in samples[0]), sep="\n")
    slack = {"memory": 512 * KIB, "descriptors": 8, "sqlite": 64 * KIB, "postgres": 512 * KIB}
    assert growing(samples[3:], lambda name: slack[name.rpartition(".")[2]]) == {}


def sizes(target):
    async def vacuumed():
        """Autovacuum comes once a minute, which here would be once in a hundred days."""
        db = await asyncpg.connect(target.database_url)
        await db.execute("VACUUM")
        size = await db.fetchval("SELECT pg_database_size(current_database())")
        await db.close()
        return size

    found = {"postgres": asyncio.run(vacuumed())}
    for name in target.processes:
        process = target.process(name)
        memory = process.memory_info()  # without mapped files, which the kernel takes back as it pleases
        found |= {f"{name}.memory": memory.rss - getattr(memory, "shared", 0), f"{name}.descriptors": process.num_fds()}
    for name in "ab":
        for file in ("host.sqlite", "host.sqlite-wal"):  # the daemon keeps its own locked
            shutil.copy(f"{target.folder}/{name}.state/{file}", target.folder)
        with closing(sqlite3.connect(f"{target.folder}/host.sqlite")) as db:
            [found[f"{name}.sqlite"]] = db.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            ).fetchone()
    return found
