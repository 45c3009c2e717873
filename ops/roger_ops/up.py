"""`roger up`: Postgres, a coordinator and this host's daemon, from one folder."""

import os
import re
import shlex
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from roger_contract import config
from roger_contract.settings import CoordinatorSettings, split_listen
from roger_coordinator import hosts as stored_hosts
from roger_coordinator import server
from roger_coordinator.database import Tx
from roger_hostd import daemon
from roger_ops import configs, hosts, service
from roger_wilco.commands import terminal
from roger_wilco.commands.arguments import Parser


def main(argv: list[str]) -> int:
    parser = Parser("up", "Run Postgres, a coordinator and this host's daemon, in the foreground. Ctrl-C stops them.")
    parser.add_argument("--dir", help=f"Where configs and data live. The default is {configs.default_state_dir()}.")
    parser.add_argument("--port", type=int, metavar="N", help="The coordinator's port: at first 7073, and 0 for any.")
    parser.add_argument("--json", action="store_true", help="Print JSON, errors too.")
    args = parser.parse_args(argv)
    folder = os.path.abspath(os.path.expanduser(args.dir or configs.default_state_dir()))
    coordinator_path, host_path = (os.path.join(folder, name) for name in (configs.COORDINATOR_FILE, configs.HOST_FILE))
    if not os.path.exists(coordinator_path):
        configs.write(coordinator_path, {"namespace": "fleet", "listen": "127.0.0.1:7073", "stateDir": "."})
    settings = configs.coordinator(coordinator_path)
    if args.port is not None:
        settings = configs.coordinator(coordinator_path, listen=f"{settings.listen.rpartition(':')[0]}:{args.port}")

    @asynccontextmanager
    async def start() -> AsyncIterator[None]:
        await hosts.transact(settings, url, lambda tx: _ensure_host(tx, settings, host_path))
        if not args.dir:
            _make_default(coordinator_path, host_path)
        host = configs.host(host_path)
        async with server.running(settings, url, listener), daemon.running(host):
            if args.json:
                terminal.say_json({"url": host.coordinator_url, "config": host_path})
            else:
                terminal.say(*_welcome(host.coordinator_url, folder, host_path))
            yield

    with service.database_url(settings) as url, server.bind(settings.listen) as listener:
        listen = f"{settings.listen.rpartition(':')[0]}:{listener.getsockname()[1]}"
        if args.port is not None or split_listen(settings.listen)[1] == 0:  # `host add` must find it
            configs.write(coordinator_path, configs.read(coordinator_path) | {"listen": listen})
        settings.listen = listen
        return service.run(start)


async def _ensure_host(tx: Tx, settings: CoordinatorSettings, path: str) -> None:
    url, stored = hosts.url_of(settings), configs.read(path) if os.path.exists(path) else {}
    name = stored.get("hostId") or re.sub(r"[^A-Za-z0-9-]", "", socket.gethostname().partition(".")[0]).strip("-")[:63]
    name = name or "local"
    is_known = any(row["name"] == name for row in await stored_hosts.listed(tx))
    if is_known and stored:
        if stored.get("coordinatorUrl") != url:
            configs.write(path, stored | {"coordinatorUrl": url})
        return
    if is_known:  # its config was lost, and the credential with it
        await stored_hosts.revoke(tx, name)
    await hosts.enrol(tx, name, url, path)


def _make_default(*paths: str) -> None:
    """So that commands need no variable. A config that is already there stays."""
    folder = os.path.dirname(config.host_config_path({}))
    with suppress(OSError):
        os.makedirs(folder, mode=0o700, exist_ok=True)
        for path in paths:
            with suppress(FileExistsError):
                os.symlink(path, os.path.join(folder, os.path.basename(path)))


def _welcome(url: str, folder: str, host_path: str) -> list[str]:
    lines = [f"Roger-Wilco is up on {url}, with its data in {folder}. In another terminal:", ""]
    if os.path.realpath(config.host_config_path(os.environ)) != os.path.realpath(host_path):
        lines.append(f"  export ROGER_WILCO_CONFIG={shlex.quote(host_path)}")
    return [*lines, "  roger install     # put your agents on the board", "  roger board", ""]
