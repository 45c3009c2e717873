"""`roger up`: Postgres, a coordinator and this host's daemon, from one folder."""

import os
import re
import shlex
import socket
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from itertools import count
from urllib.parse import urlsplit

from roger_contract import config, wire
from roger_contract.errors import RogerError
from roger_contract.loopback import is_loopback
from roger_contract.settings import CoordinatorSettings, split_listen
from roger_coordinator import server
from roger_coordinator.db.database import Tx
from roger_coordinator.trust import hosts, tls
from roger_hostd import daemon
from roger_hostd.link import port_lock
from roger_ops import administration, configs, down, enrolment, lifetime
from roger_ops.services import command as services
from roger_wilco.commands import terminal
from roger_wilco.commands.arguments import Parser


def build_parser() -> Parser:
    parser = Parser("up", "Run Postgres, a coordinator and this host's daemon, in the foreground. Ctrl-C stops them.")
    parser.add_argument("--dir", help=f"Where configs and data live. The default is {configs.default_state_dir()}.")
    parser.add_argument("--port", type=int, metavar="N", help="The coordinator's port: at first 7073, and 0 for any.")
    parser.add_argument("--public-url", metavar="URL", help="From now on, serve other machines too, at this HTTPS URL.")
    parser.add_argument("--service", action="store_true", help="Run it under systemd or launchd from now on.")
    parser.add_argument("--json", action="store_true", help="Print JSON, errors too.")
    return parser


def main(argv: list[str]) -> int:
    parser = build_parser()
    args = parser.parse_args(argv)
    if not 0 <= (args.port or 0) <= 65535:
        parser.error("--port: give a number from 0 to 65535")
    folder = os.path.abspath(os.path.expanduser(args.dir or configs.default_state_dir()))
    coordinator_path, host_path = (os.path.join(folder, name) for name in (configs.COORDINATOR_FILE, configs.HOST_FILE))
    if not os.path.exists(coordinator_path):
        configs.write(coordinator_path, {"namespace": "fleet", "listen": "127.0.0.1:7073", "stateDir": "."})
    if args.public_url:
        _serve_publicly(coordinator_path, args.public_url, args.port)
    settings = configs.coordinator(coordinator_path)
    tls.check(settings)
    if args.port is not None:
        settings = configs.coordinator(coordinator_path, listen=f"{settings.listen.rpartition(':')[0]}:{args.port}")
    if args.service:
        if args.port is not None:
            configs.update(coordinator_path, {"listen": settings.listen})
        result, lines = services.install("up", coordinator_path)
        if not args.dir:
            _make_default(coordinator_path, host_path)
        if args.json:
            terminal.say_json({**result, "config": host_path})
        else:
            terminal.say(*lines, f"Its data is in {folder}. Next:", *_next_steps(settings, host_path))
        return 0

    @asynccontextmanager
    async def start() -> AsyncIterator[None]:
        await administration.transact(settings, url, lambda tx: _ensure_host(tx, settings, host_path))
        if not args.dir:
            _make_default(coordinator_path, host_path)
        host = configs.host(host_path)
        reread = partial(configs.host, host_path)
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(administration.serving(settings, url, listener))
            stack.enter_context(port_lock.held(_lock_path(settings), listener.getsockname()[1]))
            await stack.enter_async_context(daemon.kept_running(host, reread))
            if args.json:
                terminal.say_json({"url": host.coordinator_url, "config": host_path})
            else:
                where = f"on {settings.public_url or host.coordinator_url}, with its data in {folder}"
                terminal.say(f"Roger-Wilco is up {where}. In another terminal:", *_next_steps(settings, host_path))
            yield

    with down.holding_lock(folder), lifetime.database_url(settings) as url, server.bind(settings.listen) as listener:
        listen = f"{settings.listen.rpartition(':')[0]}:{listener.getsockname()[1]}"
        if args.port is not None or split_listen(settings.listen)[1] == 0:  # `host add` must find it
            configs.update(coordinator_path, {"listen": listen})
        settings.listen = listen
        return lifetime.run(start)


def _serve_publicly(path: str, public_url: str, port: int | None) -> None:
    """Set the config to serve other machines: with a private CA unless it has a certificate or is behind a proxy."""
    if not public_url.strip().lower().startswith("https://"):
        raise wire.invalid("--public-url: write a URL that starts with https://, such as https://roger.example.com.")
    url, settings = urlsplit(enrolment.checked_url(public_url, "--public-url")), configs.coordinator(path)
    changes = {"publicUrl": url.geturl()}
    if settings.tls != "proxy":
        host, present = split_listen(settings.listen)
        if not (port := (url.port or present) if port is None else port) or url.path:
            raise wire.invalid("--public-url: other machines need a fixed port, and no path: https://NAME:7073.")
        if is_loopback(host) and not is_loopback(url.hostname or ""):
            host = "::" if ":" in (url.hostname or "") else "0.0.0.0"
        changes["listen"] = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
        changes["publicUrl"] += "" if url.port else f":{port}"
        changes |= {} if settings.cert_file else {"tls": "private"}
    configs.update(path, changes)


async def _ensure_host(tx: Tx, settings: CoordinatorSettings, path: str) -> None:
    """Enrol this machine as a host, or update its config. It uses loopback, to need no name, network or certificate."""
    url = enrolment.local_url(settings) or enrolment.url_of(settings)
    ca, stored = await enrolment.ca_for(tx, settings, url), configs.read(path) if os.path.exists(path) else {}
    theirs = str(stored.get("coordinatorUrl", url))
    if theirs != url and not is_loopback(urlsplit(theirs).hostname or ""):
        raise RogerError("bad_config", f"{path} is a host of the fleet at {theirs}. Give `roger up` another --dir.")
    known = {row["name"] for row in await hosts.listed(tx)}
    name = stored.get("hostId") or _host_name(known, os.path.dirname(path))
    lock = {"portLock": _lock_path(settings)}
    if (is_known := name in known) and stored:
        current = stored | {"coordinatorUrl": url} | lock | ({"caFile": configs.write_ca(path, ca)} if ca else {})
        if current != stored:
            configs.write(path, current)
        return
    if is_known:  # its config was lost, and the credential with it
        await hosts.revoke(tx, name)
    configs.write(path, await enrolment.enrol(tx, name, url, path, ca) | lock)


def _host_name(known: set[str], folder: str) -> str:
    """Name this host after its machine. A known host with no state here is another daemon, so add a number then."""
    base = re.sub(r"[^A-Za-z0-9-]", "", socket.gethostname().partition(".")[0]).strip("-")[:63] or "local"
    names = (f"{base[:58]}-{number}" if number > 1 else base for number in count(1))
    return next(name for name in names if name not in known or os.path.isdir(f"{folder}/{name}.state"))


def _lock_path(settings: CoordinatorSettings) -> str:
    return os.path.join(os.path.realpath(settings.state_dir), port_lock.NAME)


def _make_default(coordinator_path: str, host_path: str) -> None:
    """Link the configs into their default place, so that commands need no variable, unless another fleet's is there."""
    default = config.host_config_path({})
    if os.path.exists(default) and os.path.realpath(default) != os.path.realpath(host_path):
        return
    folder = os.path.dirname(default)
    with suppress(OSError):
        os.makedirs(folder, mode=0o700, exist_ok=True)
        for path in (coordinator_path, host_path):
            with suppress(FileExistsError):
                os.symlink(path, os.path.join(folder, os.path.basename(path)))


def _next_steps(settings: CoordinatorSettings, host_path: str) -> list[str]:
    lines = [""]
    if os.path.realpath(config.host_config_path(os.environ)) != os.path.realpath(host_path):
        lines.append(f"  export ROGER_WILCO_CONFIG={shlex.quote(host_path)}")
    lines += ["  roger install            # connect your agents", "  roger board              # see who is there"]
    return [*lines, *(["  roger host invite NAME   # add another machine"] if settings.public_url else []), ""]
