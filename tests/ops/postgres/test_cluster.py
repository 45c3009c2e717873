"""Starting, stopping and sharing a cluster, and the settings that it runs with."""

import os
import signal

import asyncpg
import pytest

from roger_ops.postgres import cluster as clusters
from roger_ops.postgres import log
from roger_ops.postgres.cluster import attached, running
from tests.ops.postgres.stage import answers, ask, family, refusal, remember, remembers
from tests.rig.processes import is_alive

pytestmark = pytest.mark.extended


@pytest.mark.representative
def test_data_outlives_a_clean_stop_and_no_process_does(state, home):
    said = []
    with running(state, say=said.append) as cluster:
        remember(cluster.url)
        assert ask(cluster.url, "show is_superuser") == "on"
        processes = family(cluster.pid)
    assert not any(map(is_alive, processes))
    assert "fast shutdown" in (home / log.NAME).read_text()
    assert not any("again" in news for news in said)
    with running(state) as cluster:
        assert remembers(cluster.url)


def test_the_callers_errors_stay_its_own(state):
    with pytest.raises(FileNotFoundError), running(state) as cluster:
        raise FileNotFoundError
    assert not answers(cluster.url)


def test_the_users_variables_change_nothing(state, monkeypatch):
    variables = {"LANG": "de_DE.ISO-8859-1", "LC_ALL": "xx_XX", "PGDATA": "/nowhere", "PGHOST": "/nowhere"}
    variables |= {"PGPORT": "1", "PGUSER": "x", "PGDATABASE": "x", "PGSSLMODE": "verify-full"}
    variables |= {"PGOPTIONS": "-c fsync=off", "PGTARGETSESSIONATTRS": "standby", "PGDATESTYLE": "x"}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with running(state) as cluster:
        assert ask(cluster.url, "show server_encoding") == "UTF8"
        assert ask(cluster.url, "select array_agg(distinct datcollate || datctype) from pg_database") == ["CC"]


@pytest.mark.representative
def test_durability_and_privacy_outrank_the_config_files(state):
    with running(state) as cluster:
        for setting in ["fsync = off", "synchronous_commit = off", "listen_addresses = 'localhost'"]:
            ask(cluster.url, f"alter system set {setting}")
    with running(state) as cluster:
        assert ask(cluster.url, "show fsync") == ask(cluster.url, "show synchronous_commit") == "on"
        assert ask(cluster.url, "show listen_addresses") == ""


def test_the_log_holds_no_parameters(state, home):
    with running(state) as cluster:
        ask(cluster.url, "alter role roger set log_statement = 'all'")
        ask(cluster.url, "create table bodies (body text check (body = ''))")
        for query in ["insert into bodies values ($1)", "select $1::text::int"]:
            with pytest.raises(asyncpg.PostgresError, match="confidential"):
                ask(cluster.url, query, "confidential")
    text = (home / log.NAME).read_text()
    assert "insert into bodies" in text
    assert "confidential" not in text


def test_the_log_is_bounded(state, home):
    flood = "do $$ begin for i in 1..5000 loop raise log '%', repeat('x', 1000); end loop; end $$"
    with running(state) as cluster:
        ask(cluster.url, flood)
    assert log.LIMIT < sum(file.stat().st_size for file in home.glob(f"{log.NAME}*")) < 2.1 * log.LIMIT


def test_a_failed_start_quotes_the_log(state, home):
    with running(state):
        pass
    with open(home / "data/postgresql.conf", "a") as config:
        config.write("no_such_setting = 1\n")
    error = refusal(state)
    assert error.code == "unavailable"
    assert "no_such_setting" in error.message
    assert str(home / log.NAME) in error.message


def test_ctrl_c_leaves_postgres_to_the_owner(state, owner):
    first = owner().ready()
    os.killpg(first.pid, signal.SIGINT)
    first.wait()
    assert "again" not in first.leave()
    with running(state) as cluster:
        assert ask(cluster.url, "select word from last_words") == "goodbye"


def test_a_second_coordinator_is_told_of_the_first(state, owner):
    first = owner().ready()
    error = refusal(state)
    assert error.code == "unavailable"
    assert f"PID {first.pid}" in error.message
    assert answers(first.url)


def test_a_command_uses_the_coordinators_postgres(state, owner):
    coordinator = owner().ready()
    with attached(state) as cluster:
        assert cluster.pid == coordinator.postmaster
        remember(cluster.url)
    assert remembers(coordinator.url)


def test_a_command_alone_runs_postgres_for_the_duration(state):
    with attached(state) as cluster:
        assert answers(cluster.url)
    assert not answers(cluster.url)


@pytest.mark.parametrize("mode", ["running", "attached"])
def test_others_wait_for_a_command(state, owner, mode):
    with attached(state) as cluster:
        waiting = owner(mode)
        assert f"Waiting for a command (PID {os.getpid()})" in waiting.stderr.readline()
        remember(cluster.url)
    assert remembers(waiting.ready().url)


def test_the_wait_for_a_command_ends(state, owner, monkeypatch):
    command = owner("attached").ready()
    monkeypatch.setattr(clusters, "LOCK_TIMEOUT_SECONDS", 0.1)
    assert f"command (PID {command.pid})" in refusal(state).message


def test_a_coordinator_and_commands_may_race_for_the_first_start(owner):
    commands = [owner("attached") for _ in range(3)]
    coordinator = owner()
    for command in commands:
        command.stdin.close()
    assert [command.wait() for command in commands] == [0, 0, 0]
    assert answers(coordinator.ready().url)
