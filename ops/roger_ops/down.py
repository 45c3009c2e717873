"""`roger down`: stops what `roger up` started, whether that runs in a terminal or as a service."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

import psutil

from roger_contract import config
from roger_contract.errors import RogerError
from roger_hostd.machine.processes import Process
from roger_ops import atomic_files, configs
from roger_ops.postgres.lock import POLL_SECONDS, Lock
from roger_ops.services import installation
from roger_wilco.channel import Channel
from roger_wilco.commands import terminal
from roger_wilco.commands.arguments import Parser

_LOCK_FILE = "up.lock"
_RELEASE_SECONDS = 1  # for which somebody else may only be trying the lock
_ASK_SECONDS = 5
_STOP_SECONDS = 30


def build_parser() -> Parser:
    parser = Parser("down", "Stop what `roger up` started. Its data stays, and workers go on running.")
    parser.add_argument("--dir", help="The folder that `roger up` was given. The default is that of your config.")
    parser.add_argument("--json", action="store_true", help="Print JSON, errors too.")
    return parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_args(argv)
    folder = os.path.realpath(os.path.expanduser(args.dir)) if args.dir else _default_folder()
    if not os.path.exists(os.path.join(folder, configs.COORDINATOR_FILE)):
        raise RogerError("not_found", f"`roger up` has never run in {folder}. Name its folder with --dir.")
    if running := _running(folder):
        _refuse_an_agent(folder)
    service = installation.stop_up_service(folder)  # or systemd or launchd would start it again
    _stop(running)
    if args.json:
        terminal.say_json({"stopped": bool(running), "dir": folder} | ({"service": service} if service else {}))
    else:
        terminal.say(terminal.safe(f"Roger-Wilco {'is down' if running else 'was not up'}. Its data is in {folder}."))
        if running:
            terminal.say("Any workers go on running. `roger stop` ends them, while it is up.")
        if service:
            terminal.say(f"The service {service} starts again at the next boot or login, or with `roger up --service`.")
    return 0


@contextmanager
def holding_lock(folder: str) -> Iterator[None]:
    """Hold the lock by which `roger down` finds this `roger up`. The kernel drops it with the process."""
    with closing(_lock(folder)) as lock:
        if not lock.acquire(_RELEASE_SECONDS):
            advice = "Stop it with `roger down`, or choose another --dir."
            raise RogerError("already_exists", f"Another {lock.holder} is using {folder}. {advice}")
        lock.record_holder("`roger up`")
        yield


def _lock(folder: str) -> Lock:
    with atomic_files.errors_explained(path := os.path.join(folder, _LOCK_FILE)):
        return Lock(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))


def _default_folder() -> str:
    """Return the folder of the fleet that other commands talk to, if `roger up` made it."""
    beside = os.path.dirname(os.path.realpath(config.host_config_path(os.environ)))
    is_ours = os.path.exists(os.path.join(beside, _LOCK_FILE)) or os.environ.get("ROGER_WILCO_CONFIG")
    return beside if is_ours else os.path.realpath(configs.default_state_dir())


def _running(folder: str) -> list[Process]:
    """List the process of `roger up`, and then its descendants, such as Postgres."""
    with closing(_lock(folder)) as lock:
        if lock.acquire():
            return []
        holder = lock.holder
    with suppress(psutil.Error):
        if found := re.search(r"PID (\d+)", holder):
            up = psutil.Process(int(found[1]))
            # If it runs in a container, its PID means another process here.
            if os.path.join(folder, _LOCK_FILE) in (file.path for file in up.open_files()):
                return [known for each in (up, *up.children(recursive=True)) if (known := Process.find(each.pid))]
    raise RogerError("unavailable", f"A {holder} is using {folder}, and is not to be seen from here. Stop it there.")


def _refuse_an_agent(folder: str) -> None:
    """Raise if this runs under an agent of the fleet, which would cut off its whole team. Only the daemon can tell."""
    hello = {"person": True, "onlooker": True}
    try:
        with Channel(hello, os.path.join(folder, configs.HOST_FILE), _ASK_SECONDS) as daemon:
            daemon.call("address")
    except RogerError as error:
        if error.code == "forbidden":  # a daemon that does not answer must still be stopped
            raise RogerError("forbidden", f"Only a person may stop Roger-Wilco. {error.message}") from None


def _stop(processes: list[Process]) -> None:
    """Signal the first, which stops the others in their order, and wait until all have gone."""
    if processes and processes[0].exists():
        with suppress(psutil.NoSuchProcess):
            psutil.Process(processes[0].pid).terminate()
    deadline = time.monotonic() + _STOP_SECONDS
    while left := [str(process.pid) for process in processes if process.exists()]:
        if time.monotonic() > deadline:
            text = f"The process {', '.join(left)} still runs after {_STOP_SECONDS} s. Killing it loses nothing."
            raise RogerError("unavailable", text)
        time.sleep(POLL_SECONDS)
