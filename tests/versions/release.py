"""A later release: a copy of the source with a higher protocol, and with things on the wire that this one lacks."""

import os
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx

from roger_contract.versions import OLDEST, OLDEST_ON_LINK, PROTOCOL
from roger_ops import configs
from roger_ops.doctor import machine
from tests.rig.waiting import until
from tests.support.fleet import ROGER

NEXT = PROTOCOL + 1
ROOT = Path(__file__).parents[2]
PACKAGES = ["contract/roger_contract", "coordinator/roger_coordinator", "hostd/roger_hostd", "adapters/roger_wilco"]

# Each is a file, a text in it, and what to insert after that text.
_ADDITIONS = [
    # A field of every send, with a default that is not null
    ("roger_contract/models/sending.py", "    _: KW_ONLY\n", "    sealed: Flag = False\n"),
    ("roger_contract/tools.py", '"task": "It needs a result or a nack",\n', '"sealed": "",\n'),
    # A value
    ("roger_contract/states.py", "Priority = Literal[", '"soon", '),
    ("roger_contract/models/sessions.py", "Presence = Literal[", '"dreaming", '),
    ("roger_contract/models/link.py", '"recall", "moved", "nudge"', ', "pin"'),
    # A field of two answers
    ("roger_contract/models/sending.py", "class Sent:\n", "    postage: int = 1\n"),
    ("roger_contract/models/link.py", "    from_person: Flag = False\n", "    postage: int = 1\n"),
    # An operation
    ("roger_contract/operations.py", "# fmt: off\n", 'CENSUS = _declare("census", Nothing, Done, "Count.")\n'),
]


class Release:
    """A copy of the source that speaks the next protocol, and works with peers from `oldest` on."""

    def __init__(self, folder, oldest):
        self.folder, self.variables = folder, {"PYTHONPATH": str(folder)}
        for package in PACKAGES:
            shutil.copytree(ROOT / package, folder / Path(package).name, ignore=shutil.ignore_patterns("__pycache__"))
        for file, text, addition in _ADDITIONS:
            self._replace(file, text, text + addition)
        for name, ours, its in (
            ("PROTOCOL", PROTOCOL, NEXT),
            ("OLDEST", OLDEST, oldest),
            ("OLDEST_ON_LINK", OLDEST_ON_LINK, oldest),
        ):
            self._replace("roger_contract/versions.py", f"\n{name} = {ours}", f"\n{name} = {its}")
        in_pi = "protocol: {}, oldestProtocol: {}".format
        self._replace("roger_wilco/typescript/wire.ts", in_pi(PROTOCOL, OLDEST), in_pi(NEXT, oldest))
        self.python("from roger_ops import generate\n" + _GENERATE)

    def _replace(self, file, old, new):
        text = (self.folder / file).read_text()
        assert old in text, f"{file} no longer has {old!r}"
        (self.folder / file).write_text(text.replace(old, new, 1))

    def python(self, program, host=None):
        environment = (host.environment() if host else os.environ) | self.variables
        done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout


_GENERATE = """
from roger_wilco import catalogue
for path, text in generate.files().items():
    if str(path) in (catalogue.OPERATIONS_PATH, catalogue.TOOLS_PATH):
        path.write_text(text)
"""


class Program:
    """A release's daemon or coordinator, as a process."""

    def __init__(self, release, name, config, is_ready):
        self._log = config.with_suffix(".log")
        with self._log.open("ab") as log:
            environment = os.environ | release.variables
            self._process = subprocess.Popen([ROGER, name, config], env=environment, stdout=log, stderr=log)
        try:
            until(lambda: self._process.poll() is not None or is_ready(), f"{name} to start", report=self.log)
            assert self._process.poll() is None, self.log()
        except BaseException:
            self.close()
            raise

    def log(self):
        return self._log.read_text()

    def close(self):
        self._process.kill()
        self._process.wait()


def upgrade_daemon(host, release):
    host.stop()
    return host.fleet.closing(Program(release, "hostd", host.config, lambda: health(host)))


def upgrade_coordinator(fleet, release):
    fleet.stop_coordinator()
    config = fleet.folder / "upgraded.json"
    configs.write(str(config), {"listen": fleet.settings.listen, "stateDir": ".", "databaseUrl": fleet.database_url})
    return fleet.closing(Program(release, "coordinator", config, lambda: _serves(fleet)))


def health(host):
    """Ask for a daemon's health as the doctor does, with no hello, so that every release answers."""
    return machine.daemon(configs.host(str(host.config)))[1]


def _serves(fleet):
    with suppress(httpx.TransportError):
        return httpx.get(f"{fleet.url}/health").is_success
