"""Whatever is killed, and whenever, Postgres comes back with its data and with no manual step."""

import os
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest

from roger_ops.postgres import programs
from roger_ops.postgres.cluster import running
from roger_ops.postgres.folder import opened
from tests.ops.postgres.stage import answers, family, kill, refusal, remember, remembers, stand_in, wait_gone
from tests.rig.processes import is_alive
from tests.rig.waiting import until

pytestmark = pytest.mark.extended


@pytest.mark.representative
def test_postgres_stops_cleanly_when_its_owner_is_killed(state, home, owner):
    first = owner().ready()
    remember(first.url)
    processes = family(first.pid)
    first.kill()
    wait_gone(processes)
    assert not (home / "data/postmaster.pid").exists()
    with running(state) as cluster:
        assert remembers(cluster.url)


def test_a_postmaster_that_outlives_its_owner_is_replaced(state, owner):
    first = owner().ready()
    remember(first.url)
    server = family(first.postmaster)
    kill([process for process in family(first.pid) if process not in server])
    with running(state) as cluster:
        assert remembers(cluster.url)
        assert not any(map(is_alive, server))


def test_lingering_backends_are_ended(state, owner):
    first = owner().ready()
    remember(first.url)
    postmaster, *backends = family(first.postmaster)
    # The kernel wakes a stopped process whose group is orphaned, but each backend leads its own session.
    backends[0].suspend()
    kill([psutil.Process(first.pid), postmaster])
    assert is_alive(backends[0])
    with running(state) as cluster:
        assert remembers(cluster.url)
        assert not any(map(is_alive, backends))


@pytest.mark.parametrize("heir", ["nobody", "a stranger", "a zombie", "another cluster", "an empty file"])
def test_a_stale_pid_file_stops_nothing(state, home, owner, heir):
    first = owner().ready()
    remember(first.url)
    kill(family(first.pid))
    with opened(home) as folder, folder.account.spawn(["cat"], stdin=subprocess.PIPE) as stranger:
        pid = first.postmaster if heir == "nobody" else stranger.pid
        if heir == "a zombie":
            kill([psutil.Process(pid)])
        if heir == "another cluster":
            pid = owner(folder=f"{state}-other").ready().postmaster
        for file in [folder.pid_file, Path(f"{folder.socket}.lock")]:
            rest = file.read_text().partition("\n")[2]
            file.write_text("" if heir == "an empty file" else f"{pid}\n{rest}")
        with running(state) as cluster:
            assert remembers(cluster.url)
        if heir in ("a stranger", "another cluster"):
            assert is_alive(psutil.Process(pid))
        stranger.kill()


@pytest.mark.representative
def test_the_owner_starts_a_killed_postmaster_again(state):
    said = []
    with running(state, say=said.append) as cluster:
        remember(cluster.url)
        for _ in range(2):
            old = cluster.pid
            kill([psutil.Process(old)])
            until(lambda old=old: cluster.pid != old, "another postmaster")
            assert remembers(cluster.url)
    assert "Postgres was killed by signal 9. Starting it again." in said


def test_the_owner_keeps_trying_until_postgres_can_start(state, home):
    said = []
    config = home / "data/postgresql.conf"
    with running(state, say=said.append) as cluster:
        sound = config.read_text()
        config.write_text("no_such_setting = 1\n")
        kill([psutil.Process(cluster.pid)])
        until(lambda: any("no_such_setting" in news for news in said), "the failure to be reported")
        config.write_text(sound)
        until(lambda: answers(cluster.url), "Postgres to answer")


def test_leaving_during_a_restart_leaves_no_process(state):
    before = set(family(os.getpid()))
    with running(state) as cluster:
        processes = family(cluster.pid)
        processes[0].kill()
    assert not any(map(is_alive, processes))
    assert set(family(os.getpid())) <= before


def test_an_interrupted_initdb_is_never_trusted(state, home, owner, public, real_programs, monkeypatch):
    stalled = stand_in(
        public / "stalled",
        postgres=f'exec "{real_programs}/postgres" "$@"',
        initdb=f'"{real_programs}/initdb" "$@" && rm -r "$2/global" && touch "$2/stalled" && sleep 600',
    )
    with monkeypatch.context() as patch:
        patch.setenv(programs.OVERRIDE, str(stalled))
        first = owner()
        until(lambda: list(home.glob("*/stalled")), "initdb to stall")
        kill(family(first.pid))
    with running(state) as cluster:
        assert answers(cluster.url)
    assert not list(home.glob("*/stalled"))


def test_a_server_that_was_started_by_hand_is_left_alone(state, home, real_programs):
    with running(state):
        pass
    with opened(home) as folder:
        command = [real_programs / "postgres", "-D", folder.reachable_path() / "data", "-h", "", "-k", "."]
        with folder.account.spawn(command, keep=[folder.descriptor]) as server:
            try:
                assert any("ready to accept" in line for line in server.stdout)
                assert f"did not start (PID {server.pid})" in refusal(state).message
                assert folder.pid_file.exists()
            finally:
                server.terminate()
                server.communicate()


def test_a_copy_starts_beside_its_original(state):
    with running(state) as original:
        remember(original.url)
        pid = original.pid
        shutil.copytree(state, f"{state}-copy", ignore=shutil.ignore_patterns(".s.PGSQL.5432"))
        with running(f"{state}-copy") as copy:
            assert remembers(copy.url)
        assert original.pid == pid
        assert answers(original.url)
