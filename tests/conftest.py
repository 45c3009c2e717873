import gc
import os
import shutil
import signal
import sys
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings

from roger_hostd.api import hello
from roger_hostd.link import tls
from roger_hostd.sessions import notes
from roger_ops.local_fleet import LocalFleet
from roger_ops.postgres import cluster
from tests.rig.waiting import TIMEOUT
from tests.support.postgres import throwaway
from tests.support.warm_fleet import WarmFleet

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Under nohup or `&`, the programs that tests start would ignore these too. A handler is not inherited.
for number in (signal.SIGHUP, signal.SIGINT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, lambda *_: None)

# No daemon that a test starts may find the real desktop, whatever the scope of its fixture.
os.environ["DBUS_SESSION_BUS_ADDRESS"] = "disabled:"
if sys.platform == "darwin":
    os.environ["PATH"] = f"{Path(__file__).parent / 'support' / 'no_desktop'}{os.pathsep}{os.environ['PATH']}"

# Inherited, these would aim a test at a real session, terminal or fleet.
_PERSONAL = ("ROGER_WILCO_", "MUSE_", "PI_", "CLAUDE", "CODEX_", "ANTHROPIC_", "TMUX", "CMUX_", "XDG_", "PG")


def pytest_collection_finish():
    """Spare the collector all that has been imported, and let a fleet's threads take turns as `roger up` has them."""
    gc.freeze()
    sys.setswitchinterval(0.001)


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    for name in list(os.environ):
        if name.startswith(_PERSONAL):
            monkeypatch.delenv(name)
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def postgres():
    with throwaway() as server:
        yield server


@pytest.fixture
def database_url(postgres):
    with postgres.database() as url:
        yield url


@cache
def _system_trust(*_variables, load=tls.system_trust):
    """Load the system's certificates once for each value of OpenSSL's variables. It is a tenth of a fleet's start."""
    return load()


@pytest.fixture(scope="module")
def warm_fleet(postgres):
    with closing(WarmFleet(postgres)) as warm:
        yield warm


@pytest.fixture
def fleet(request, tmp_path, warm_fleet, monkeypatch):
    """A coordinator with empty tables, and no host yet. Mark a test with `policy(...)` to change its limits."""
    monkeypatch.chdir(tmp_path)
    # These spare a harness a slow coordinator. On a busy machine, they would make a test go on too early.
    monkeypatch.setattr(hello, "_REGISTRATION_SECONDS", TIMEOUT / 2)
    monkeypatch.setattr(notes, "_TIMEOUT_SECONDS", TIMEOUT / 2)
    monkeypatch.setattr(tls, "system_trust", lambda: _system_trust(*map(os.getenv, ("SSL_CERT_FILE", "SSL_CERT_DIR"))))
    marker = request.node.get_closest_marker("policy")
    with warm_fleet.lent(tmp_path, marker.kwargs if marker else {}) as running:
        yield running


@pytest.fixture
def alice(fleet):
    return fleet.agent("alice", host="a")


@pytest.fixture
def bob(fleet):
    return fleet.agent("bob", host="b")


@pytest.fixture
def backup(fleet, postgres):
    """Copies the database, and returns a function that puts the fleet on that copy, or on a copy of it."""
    made = []

    def copy_of(name):
        made.append(f"{name.partition('_copy')[0]}_copy{len(made)}")
        postgres.execute(f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'")
        postgres.execute(f"CREATE DATABASE {made[-1]} TEMPLATE {name}")
        return made[-1]

    def take():
        fleet.stop_coordinator()
        saved = copy_of(fleet.database_url.split("/")[3].partition("?")[0])
        fleet.start_coordinator()

        def restore(meanwhile=lambda: None):
            fleet.stop_coordinator()
            meanwhile()
            fleet.database_url = postgres.url(copy_of(saved))
            fleet.start_coordinator()

        return restore

    yield take
    fleet.stop_coordinator()
    for name in made:
        postgres.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture
def private_postgres(postgres, monkeypatch):
    """For programs that start a Postgres of their own: under a test's HOME, they would fetch it anew."""
    monkeypatch.setenv("ROGER_WILCO_POSTGRES_BIN", postgres.programs)


@pytest.fixture(scope="session")
def blank_cluster(postgres, tmp_path_factory):
    """The folder of a stopped, empty cluster. Copying it is much quicker than initdb."""
    state = tmp_path_factory.mktemp("blank")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ROGER_WILCO_POSTGRES_BIN", postgres.programs)
        with cluster.running(str(state)):
            pass
    return state / "postgres"


@pytest.fixture
def processes(tmp_path, private_postgres, blank_cluster, monkeypatch):
    """A coordinator with its own Postgres, and the hosts a and b, each a real process."""
    monkeypatch.chdir(tmp_path)
    shutil.copytree(blank_cluster, tmp_path / "postgres")
    with LocalFleet(Path(tmp_path), policy={"sendsPerMinute": 10**6, "undelivered": 10**6}) as running:
        running.start("coordinator")
        running.add_host("a")
        running.add_host("b")
        running.start("a", "b")
        yield running
