"""Postgres's own clients, run against the private cluster."""

import subprocess
import sys

from roger_ops.postgres.cluster import running
from tests.ops.postgres.stage import remember, remembers


def client(state, *command):
    module = [sys.executable, "-m", "roger_ops.postgres"]
    return subprocess.run([*module, state, *command], capture_output=True, text=True)


def test_a_dump_of_a_live_cluster_restores_into_a_new_one(state, tmp_path, real_programs):
    dump, fresh = tmp_path / "roger.dump", str(tmp_path / ("deep" * 40))
    with running(state) as cluster:
        remember(cluster.url)
        client(state, real_programs / "pg_dump", "-Fc", "-f", dump).check_returncode()
    client(fresh, real_programs / "pg_restore", "-1", "-d", "postgres", dump).check_returncode()
    with running(fresh) as cluster:
        assert remembers(cluster.url)


def test_a_missing_client_is_named(state):
    done = client(state, "no-such-client")
    assert done.returncode == 1
    assert done.stderr.startswith("Cannot run no-such-client")
