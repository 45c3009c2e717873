"""Awkward state folders, and who may get into them. Run as root, these also cover dropping privileges."""

import os
import pwd
import stat
import sys
from pathlib import Path

import psutil
import pytest

from roger_ops.postgres import programs, url
from roger_ops.postgres.account import Account
from roger_ops.postgres.cluster import attached, running
from tests.ops.postgres.stage import answers, ask, kill, refusal, remember, remembers, stand_in
from tests.rig.waiting import until

pytestmark = pytest.mark.extended

ROOT = os.geteuid() == 0
DEEP = "deep/" * 40 + "down"


def mode(path):
    return stat.S_IMODE(os.stat(path).st_mode)


@pytest.mark.parametrize("name", [DEEP, "a,b", "é 状態", 'it\'s "a" $x %41&+#?:'], ids=range(4))
def test_any_name_works_and_the_url_outlives_a_restart(public, name):
    with running(str(public / name)) as cluster:
        remember(cluster.url)
        old = cluster.pid
        kill([psutil.Process(old)])
        until(lambda: cluster.pid != old, "another postmaster")
        assert remembers(cluster.url)


def test_other_processes_reach_a_deep_cluster(tmp_path, owner):
    coordinator = owner(folder=tmp_path / DEEP).ready()
    remember(coordinator.url)
    with attached(str(tmp_path / DEEP)) as cluster:
        assert remembers(cluster.url)


def test_a_deep_cluster_is_reached_by_a_link_where_there_is_no_proc(tmp_path, monkeypatch):
    monkeypatch.setattr(url, "_THIS_PROCESS", tmp_path / "absent")
    with running(str(tmp_path / DEEP)) as cluster:
        assert "/proc/" not in cluster.url
        assert answers(cluster.url)


def test_a_relative_folder_survives_a_change_of_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with running("state") as cluster:
        monkeypatch.chdir("/")
        assert answers(cluster.url)


def test_every_kind_of_child_works_under_a_closed_folder(state):
    os.mkdir(state, 0o700)
    with running(state) as cluster:
        assert psutil.Process(cluster.pid).uids().effective != 0
        ask(
            cluster.url,
            "create table numbers with (parallel_workers = 2) as select generate_series(1, 99999)",
        )
        ask(cluster.url, "alter role roger set parallel_setup_cost = 0")
        plan = ask(cluster.url, "explain (analyze, format json) select count(*) from numbers")
        assert '"Workers Launched": 2' in plan
        # Each process reads the config files by their full paths, a new one as much as an old one.
        ask(cluster.url, "alter system set autovacuum_naptime = 1")
        ask(cluster.url, "select pg_reload_conf()")
        assert ask(cluster.url, "select count(*) from pg_file_settings where error is null") > 1
        assert ask(cluster.url, "select count(*) from pg_hba_file_rules where error is null") > 1
        analyzed = "select last_autoanalyze from pg_stat_user_tables"
        until(lambda: ask(cluster.url, analyzed), "autovacuum to visit")
        ask(cluster.url, "create database another")
        ask(cluster.url, "checkpoint")
    assert (mode(state), os.stat(state).st_uid) == (0o700, os.geteuid())
    assert "could not" not in Path(state, "postgres/postgres.log").read_text()


@pytest.mark.representative
def test_only_the_owner_can_reach_the_socket(public):
    home = public / "postgres"
    with running(str(public)) as cluster:
        assert mode(home / "socket") == 0o700
        assert mode(home) == (0o710 if ROOT else 0o700)
        if ROOT:
            postmaster = psutil.Process(cluster.pid)
            user = pwd.getpwuid(postmaster.uids().real)
            assert Account(user.pw_uid, postmaster.gids().real).can_enter(home / "socket")
            namesake = Account(user.pw_uid, user.pw_gid)
            assert not namesake.can_enter(home / "socket")
            assert sys.platform != "linux" or not namesake.can_enter(Path(f"/proc/{cluster.pid}/cwd"))


def test_a_cluster_stays_with_the_user_that_owns_its_folder(state, home):
    uid = pwd.getpwnam("daemon").pw_uid if ROOT else os.geteuid()
    home.mkdir(parents=True)
    os.chown(home, uid, -1)
    with attached(state) as cluster:
        assert psutil.Process(cluster.pid).uids().real == uid
    assert {path.stat().st_uid for path in home.rglob("*")} == {uid}


@pytest.mark.representative
def test_a_users_own_folder_named_postgres_is_left_alone(state, home):
    (home / "src").mkdir(parents=True)
    home.chmod(0o755)
    assert "did not make" in refusal(state).message
    assert (mode(home), os.listdir(home)) == (0o755, ["src"])


def test_a_file_in_the_way_is_named(state):
    Path(state).touch()
    error = refusal(state)
    assert error.code == "bad_config"
    assert state in error.message


@pytest.mark.representative
def test_damaged_data_is_not_replaced(state, home):
    with running(state):
        pass
    (home / "data/PG_VERSION").unlink()
    assert "backup" in refusal(state).message
    assert (home / "data/base").exists()


@pytest.mark.parametrize(
    ("fault", "code"),
    [("could not write to file", "disk_full"), ("could not create semaphores", "unavailable")],
)
@pytest.mark.representative
def test_a_full_disk_is_told_apart(state, home, public, real_programs, monkeypatch, fault, code):
    failing = stand_in(
        public / "failing",
        postgres=f'exec "{real_programs}/postgres" "$@"',
        initdb=f"echo '{fault}: No space left on device'; exit 1",
    )
    monkeypatch.setenv(programs.OVERRIDE, str(failing))
    error = refusal(state)
    assert error.code == code
    assert fault in error.message
    assert not (home / "data").exists()
