"""The daemon's branches for macOS, on a Linux that is made to behave like it."""

import errno
import os
import subprocess
import threading

import psutil
import pytest
import watchfiles

from roger_contract import limits
from roger_hostd.inbound import watcher
from roger_hostd.machine import disk
from roger_hostd.machine.processes import Process
from roger_hostd.machine.workdirs import Workdir
from tests.rig.waiting import until
from tests.support import macos


@pytest.fixture
def kqueue(monkeypatch):
    macos.use_kqueue(monkeypatch)
    monkeypatch.setattr(limits, "HEARTBEAT_SECONDS", limits.HOUR)  # so that no periodic round stands in for it


@pytest.fixture
def harness():
    with subprocess.Popen(["sleep", "600"]) as process:
        yield process
        process.kill()


@pytest.mark.parametrize("seconds", [2, -3600])
def test_a_corrected_clock_ends_no_session(fleet, monkeypatch, seconds):
    clock = macos.Clock(monkeypatch)
    agent = fleet.agent("worker")
    clock.correction = seconds
    agent.host.beat()
    assert not agent.host.parts.roster.sessions[agent.id].profile.exited


def test_a_start_time_that_0_1_stored_still_matches(monkeypatch):
    assert Process(os.getpid(), psutil.Process().create_time() - psutil.boot_time()).exists()
    clock = macos.Clock(monkeypatch)
    stored = Process(os.getpid(), psutil.Process().create_time())
    clock.correction = 60
    assert stored.exists()
    assert not Process(stored.pid, stored.started - 60).exists()


def test_an_exit_is_noticed_through_kqueue(kqueue, fleet, bob, harness):
    agent = fleet.agent("worker", pid=harness.pid)
    agent.host.beat()
    harness.kill()
    until(lambda: not bob.find("worker").live, "the exit to be noticed")
    for host in fleet.hosts.values():
        host.stop()
    until(lambda: "kqueue" not in [thread.name for thread in threading.enumerate()], "its threads to end")


def test_a_process_that_is_still_listed_after_its_exit_event_is_looked_at_again(kqueue, fleet, harness, monkeypatch):
    agent = fleet.agent("worker", pid=harness.pid)
    agent.host.beat()
    listed, exists = iter([True]), Process.exists

    def lingers(process):
        return exists(process) or (harness.wait() and next(listed, False))

    monkeypatch.setattr(Process, "exists", lingers)
    harness.kill()
    until(lambda: agent.host.parts.roster.sessions[agent.id].profile.exited, "the exit to be noticed")
    assert next(listed, None) is None


def test_appends_that_the_folder_s_watch_misses_are_found(kqueue, monkeypatch, fleet, alice):
    rounds = []

    async def deaf_to_files(*folders, **options):
        async for _ in watchfiles.awatch(*folders, **options):
            yield set()
            rounds.append(None)

    monkeypatch.setattr(watcher, "awatch", deaf_to_files)
    agent = fleet.agent("writer", host="b")
    for stage in ("made", "appended to", "replaced", "appended to again"):
        sent = alice.send("writer", stage)
        text, seen = agent.receive(wait=30).text, len(rounds)
        until(lambda seen=seen: len(rounds) > seen + 1, "the checks of the watch's start to be over")
        if stage == "replaced":
            agent.transcript.unlink()
        agent.save(text)
        alice.sees(sent.id, "delivered")


def test_a_sync_goes_through_the_drive_s_cache_where_the_file_system_allows(tmp_path, monkeypatch):
    plain = []
    monkeypatch.setattr(os, "fsync", plain.append)
    synced = macos.use_full_fsync(monkeypatch)
    disk.sync_path(str(tmp_path))
    assert (synced, plain) == ([str(tmp_path)], [])
    macos.use_full_fsync(monkeypatch, errno.ENOTSUP)
    disk.sync_path(str(tmp_path))
    assert len(plain) == 1
    macos.use_full_fsync(monkeypatch, errno.EIO)
    with pytest.raises(OSError, match="EIO"):
        disk.sync_path(str(tmp_path))


@pytest.mark.parametrize("spelling", ["CAFÉ", "cafe\N{COMBINING ACUTE ACCENT}"])
def test_a_file_is_in_the_repository_however_its_root_is_spelt(tmp_path, monkeypatch, spelling):
    (tmp_path / "café/.git").mkdir(parents=True)
    (tmp_path / spelling).symlink_to("café")
    monkeypatch.setattr(os.path, "realpath", os.path.abspath)  # there, the other spelling is no link
    workdir = Workdir.of(str(tmp_path / "café"))
    assert workdir.relative(str(tmp_path / spelling / "src/new.py")) == "src/new.py"
    assert workdir.relative(str(tmp_path / "elsewhere/new.py")) is None
