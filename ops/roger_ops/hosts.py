"""`roger host add|revoke|list`. These go to the database itself, so they need no credential."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from roger_contract import durations, wire
from roger_contract.errors import RogerError
from roger_contract.settings import CoordinatorSettings, HostSettings, is_loopback, split_listen
from roger_coordinator import database, hosts, schema
from roger_coordinator.database import Tx
from roger_ops import configs, service
from roger_wilco.commands import terminal
from roger_wilco.commands.arguments import Parser

T = TypeVar("T")

_ACTIONS = {
    "add": "Make a host's credential and config. The credential is shown once, and stored only as a hash.",
    "revoke": "Withdraw a host's credential, and close its stream. Its sessions' mail keeps waiting.",
    "list": "List the hosts.",
}


def main(argv: list[str]) -> int:
    action, rest = (argv[0], argv[1:]) if argv else ("--help", [])
    if action in ("-h", "--help"):
        terminal.say("usage: roger host add|revoke|list ...", "", *(f"  {a:<8}{t}" for a, t in _ACTIONS.items()))
        return 0
    if action not in _ACTIONS:
        raise RogerError("unknown_operation", f"There is no `roger host {action[:40]}`. Use add, revoke or list.")
    parser = Parser(f"host {action}", _ACTIONS[action])
    if action != "list":
        parser.add_argument("name", metavar="NAME", help="The host's name.")
    if action == "add":
        parser.add_argument("--write", metavar="HOST_JSON", help="Write its config here. Its state goes beside it.")
        parser.add_argument("--url", help="How that host reaches the coordinator, if not publicUrl or loopback.")
    parser.add_argument("--config", help="The coordinator's config.")
    parser.add_argument("--json", action="store_true", help="Print JSON, errors too.")
    args = parser.parse_args(rest)
    settings = configs.coordinator(args.config)

    result: dict[str, Any]
    if action == "add":
        result = _run(settings, lambda tx: enrol(tx, args.name, args.url or url_of(settings), args.write))
        if args.write:
            result = {"hostId": args.name, "config": os.path.abspath(args.write)}
        lines = [f"Added {args.name}. Start it with: roger hostd {args.write}"] if args.write else []
    elif action == "revoke":
        _run(settings, lambda tx: hosts.revoke(tx, args.name))
        result, lines = {"revoked": args.name}, [f"Revoked {args.name}."]
    else:
        result = {"hosts": _run(settings, _listed)}
        lines = _table(result["hosts"])
    if args.json or not lines:
        terminal.say_json(result)
    else:
        terminal.say(*lines)
    return 0


def url_of(settings: CoordinatorSettings) -> str:
    host, port = split_listen(settings.listen)
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    if not (settings.public_url or is_loopback(host)):
        raise RogerError("bad_config", "Say how hosts reach the coordinator: pass --url, or set publicUrl.")
    return settings.public_url or (f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}")


async def enrol(tx: Tx, name: str, url: str, path: str | None) -> dict[str, Any]:
    """The file is written before the commit, so that no credential exists that nobody has."""
    kept = configs.read(path) if path and os.path.exists(path) and os.path.getsize(path) else {}
    if kept and kept.get("hostId") != name:
        raise RogerError("bad_config", f"{path} is not the config of {name}, and was left alone. Choose another file.")
    values = {"stateDir": f"{name}.state", **kept, "coordinatorUrl": url, "hostId": name, "namespace": tx.namespace}
    wire.parse(HostSettings, values | {"credential": "unchecked"})
    values["credential"] = await hosts.add(tx, name)
    if path:
        if "stateDir" not in kept:
            values["stateDir"] = os.path.join(os.path.dirname(os.path.abspath(path)), values["stateDir"])
        configs.write(path, values)
    return values


async def transact(settings: CoordinatorSettings, url: str, work: Callable[[Tx], Awaitable[T]]) -> T:
    await schema.migrate(url, settings.namespace)
    async with database.opened(url, settings.namespace, settings.policy) as opened:
        return await opened.transact(work)


def _run(settings: CoordinatorSettings, work: Callable[[Tx], Awaitable[T]]) -> T:
    with service.database_url(settings, briefly=True) as url:
        return asyncio.run(transact(settings, url, work))


async def _listed(tx: Tx) -> list[dict[str, Any]]:
    return [
        {
            "hostId": row["name"],
            **{key: row[key] for key in ("live", "revoked", "sessions")},
            "silentFor": row["silent"],
        }
        for row in await hosts.listed(tx)
    ]


def _table(listed: list[dict[str, Any]]) -> list[str]:
    def status(host: dict[str, Any]) -> str:
        silent = "never seen" if host["silentFor"] is None else f"silent for {durations.rough(host['silentFor'])}"
        return "revoked" if host["revoked"] else "live" if host["live"] else silent

    rows: list[list[object]] = [[host["hostId"], status(host), host["sessions"]] for host in listed]
    return terminal.table(["HOST", "STATUS", "SESSIONS"], rows) if rows else ["No hosts."]
