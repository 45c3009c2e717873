"""Which Postgres is used, and fetching one from conda-forge."""

import os
import socket

import pytest

from roger_ops.postgres import account, conda_forge, programs
from roger_ops.postgres.cluster import running
from tests.ops.postgres.stage import (
    claims_version,
    family,
    kill,
    major_of,
    refusal,
    remember,
    remembers,
    stand_in,
)
from tests.rig.waiting import until


@pytest.fixture
def bare(public, monkeypatch):
    """A machine whose only installed servers are in `public`, as `pg-N` or on the PATH in `bin`."""
    monkeypatch.delenv(programs.OVERRIDE)
    monkeypatch.setenv("PATH", str(public / "bin"))
    monkeypatch.setattr(programs, "USUAL_PLACES", [str(public / "pg-*")])


@pytest.fixture
def find(bare, public):
    return lambda major=None: programs.find(major, account.for_folder(public.stat()), pytest.fail)


def test_links_on_the_path_lead_to_the_whole_install(find, public, real_programs):
    (stand_in(public / "bin") / "postgres").symlink_to(real_programs / "postgres")
    assert find() == real_programs.resolve()


def test_new_data_gets_the_newest_whole_server(find, public):
    stand_in(public / "bin", **claims_version("13.4"))
    for version in ["9.6", "14.1", "16beta2"]:
        stand_in(public / f"pg-{version[:2]}", **claims_version(version))
    stand_in(public / "pg-17", psql="", pg_dump="")
    stand_in(public / "pg-18", postgres=claims_version("18.0")["postgres"])
    assert find() == public / "pg-16"
    assert find(14) == public / "pg-14"


def test_data_keeps_its_version_when_a_newer_one_appears(state, bare, public, real_programs):
    (public / "pg-1").symlink_to(real_programs)
    with running(state) as cluster:
        major = major_of(cluster.url)
    stand_in(public / "bin", **claims_version(major + 1))
    with running(state) as cluster:
        assert major_of(cluster.url) == major


def test_an_override_of_another_version_is_refused(state, public, monkeypatch):
    with running(state) as cluster:
        major = major_of(cluster.url)
    monkeypatch.setenv(programs.OVERRIDE, str(stand_in(public / "newer", **claims_version(major + 1))))
    error = refusal(state)
    assert error.code == "bad_config"
    assert f"holds Postgres {major + 1}, but the data was made by Postgres {major}" in error.message


@pytest.mark.parametrize(("scripts", "fault"), [({}, "has no postgres"), (claims_version(13), "14 or newer")])
def test_an_unusable_override_is_refused(state, public, monkeypatch, scripts, fault):
    monkeypatch.setenv(programs.OVERRIDE, str(stand_in(public / "chosen", **scripts)))
    assert fault in refusal(state).message


@pytest.mark.extended
def test_a_bare_machine_fetches_the_version_that_its_data_needs(state, bare, public):
    said = []
    umask = os.umask(0o077)
    try:
        conda_forge.provide(range(16, 17), said.append)
    finally:
        os.umask(umask)
    with running(state, say=said.append) as cluster:
        remember(cluster.url)
    assert sum("Fetching" in news for news in said) == 1
    (public / "cache").rename(public / "moved")
    with running(state) as cluster:
        assert major_of(cluster.url) == 16
        assert remembers(cluster.url)


@pytest.mark.extended
def test_an_interrupted_fetch_is_made_again_once_for_all_who_wait(state, public, owner, monkeypatch):
    monkeypatch.setenv(programs.OVERRIDE, "conda-forge")
    first = owner()
    until(lambda: list(public.glob("cache/postgres-[0-9]*")), "the install to begin")
    kill(family(first.pid))
    for marker in public.glob(f"cache/*/{conda_forge.MARKER}"):  # In case the fetch outran us.
        marker.unlink()
    rivals = [owner(), owner(folder=f"{state}-other")]
    assert all(major_of(rival.ready().url) >= programs.OLDEST for rival in rivals)
    assert sum("Fetching" in rival.leave() for rival in rivals) == 1


def test_a_failed_fetch_says_what_to_do(state, bare, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for name in ["https_proxy", "HTTPS_PROXY"]:
            monkeypatch.setenv(name, f"http://127.0.0.1:{closed.getsockname()[1]}")
        for name in ["no_proxy", "NO_PROXY"]:
            monkeypatch.delenv(name, raising=False)
        error = refusal(state)
    assert error.code == "unavailable"
    assert "install Postgres 14 or newer, or set databaseUrl" in error.message
    assert "Traceback" not in error.message
