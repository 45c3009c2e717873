"""The private Postgres's branches for macOS, on a Linux that is made to behave like it."""

import errno
import tempfile

import pytest

from roger_ops.postgres import programs, url
from roger_ops.postgres.cluster import running
from tests.ops.postgres.stage import answers, ask, stand_in
from tests.support import macos

# Linux's Postgres lacks the method, so this one takes another for it that is no default.
_POSTGRES = """
for word; do shift; set -- "$@" "$(echo "$word" | sed s/=fsync_writethrough/=open_sync/)"; done
exec {}/postgres "$@"
"""


def test_an_existing_cluster_syncs_through_the_drive_s_cache(state, public, real_programs, monkeypatch):
    with running(state) as cluster:
        ask(cluster.url, "alter system set wal_sync_method = open_datasync")
    wrapped = stand_in(public / "bin", postgres=_POSTGRES.format(real_programs), initdb="exit 1")
    monkeypatch.setenv(programs.OVERRIDE, str(wrapped))
    macos.use_full_fsync(monkeypatch)
    with running(state, say=pytest.fail) as cluster:
        assert ask(cluster.url, "show wal_sync_method") == "open_sync"


def test_a_file_system_that_refuses_a_full_sync_still_works_and_the_user_is_told(state, monkeypatch):
    macos.use_full_fsync(monkeypatch, errno.ENOTSUP)
    said = []
    with running(state, say=said.append) as cluster:
        assert ask(cluster.url, "show wal_sync_method") == "fsync"
    assert any("a power cut may lose" in message for message in said)


def test_a_long_temporary_folder_does_not_overflow_the_socket_s_path(tmp_path, monkeypatch):
    (deep := tmp_path / ("long" * 30)).mkdir()
    monkeypatch.setattr(url, "_THIS_PROCESS", tmp_path / "absent")
    monkeypatch.setattr(tempfile, "tempdir", str(deep))
    with running(str(deep / "state")) as cluster:
        assert answers(cluster.url)
