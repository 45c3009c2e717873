"""Runs the actions of `roger host` and `roger token`. They go to the database itself, so they need no credential."""

import asyncio
import socket
from argparse import ArgumentTypeError, Namespace
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import urlsplit

from roger_contract import durations, limits, trust
from roger_contract.loopback import is_loopback
from roger_contract.settings import CoordinatorSettings
from roger_coordinator import server
from roger_coordinator.db import database, schema
from roger_coordinator.db.database import Database, Tx
from roger_coordinator.server import Coordinator
from roger_coordinator.trust import hosts
from roger_ops import configs, enrolment, lifetime, revocations
from roger_wilco.commands import terminal
from roger_wilco.commands.arguments import Group, Parser

T = TypeVar("T")


@dataclass
class Output:
    json: dict[str, Any]
    lines: list[str]  # if there are none, the JSON is what people want too
    advice: list[str] = field(default_factory=list)  # goes to standard error, so that a script captures only a code


@dataclass
class Action:
    help: str
    perform: Callable[[Database, CoordinatorSettings, Namespace], Awaitable[Output]]
    extend: Callable[[Parser], object] = lambda _: None
    named: bool = True


def build_parser(noun: str, description: str, actions: dict[str, Action]) -> Group:
    parsers = {}
    for verb, action in actions.items():
        parser = parsers[verb] = Parser(f"{noun} {verb}", action.help)
        if action.named:
            parser.add_argument("name", metavar="NAME", type=enrolment.checked_name, help=f"The {noun}'s name.")
        action.extend(parser)
        parser.add_argument("--config", help="The coordinator's config.")
        parser.add_argument("--json", action="store_true", help="Print JSON, errors too.")
    return Group(noun, description, parsers)


def run(parser: Group, actions: dict[str, Action], argv: list[str]) -> int:
    """Perform the action that `argv` names on the coordinator's database, and print its output."""
    with trust.secrets_hidden():
        verb, args = parser.parse_action(argv)
        action = actions[verb]
        settings = configs.coordinator(args.config)

        async def perform(db: Database) -> Output:
            await revocations.sync(db, settings.state_dir)
            output = await action.perform(db, settings, args)
            await revocations.sync(db, settings.state_dir)
            return output

        with lifetime.database_url(settings, for_command=True) as url:
            output = asyncio.run(_with_database(settings, url, perform))
    if args.json or not output.lines:
        terminal.say_json(output.json)
    else:
        terminal.say(*output.lines)
    if not args.json:
        terminal.say_to_stderr(*output.advice)
    return 0


async def transact(settings: CoordinatorSettings, url: str, work: Callable[[Tx], Awaitable[T]]) -> T:
    return await _with_database(settings, url, lambda opened: opened.transact(work))


@asynccontextmanager
async def serving(settings: CoordinatorSettings, url: str, listener: socket.socket) -> AsyncIterator[Coordinator]:
    """Run a coordinator that honours this machine's copy of the revocations, from before its first request."""
    await _with_database(settings, url, lambda db: revocations.sync(db, settings.state_dir))
    async with (
        server.running(settings, url, listener) as coordinator,
        revocations.kept_in_sync(coordinator, settings.state_dir),
    ):
        yield coordinator


def confirmation(noun: str) -> Action:
    """Make the action that confirms restored credentials, for hosts or for tokens."""

    def extend(parser: Parser) -> None:
        which = parser.add_mutually_exclusive_group(required=True)
        which.add_argument("name", nargs="?", metavar="NAME", type=enrolment.checked_name, help=f"The {noun}'s name.")
        which.add_argument("--all", action="store_true", help=f"Every {noun} that is unconfirmed.")

    async def confirm(db: Database, _: CoordinatorSettings, args: Namespace) -> Output:
        names = await db.transact(lambda tx: hosts.confirm_restored(tx, args.name, token=noun == "token"))
        return Output({"confirmed": names}, [f"Confirmed {', '.join(names)}." if names else "Nothing was unconfirmed."])

    return Action(f"After a restore, say that a {noun} has not been revoked or rotated.", confirm, extend, named=False)


def add_url(parser: Parser) -> None:
    parser.add_argument("--url", help="How that machine reaches the coordinator, if not by publicUrl or loopback.")


def seconds(text: str) -> float:
    if (parsed := durations.parse(text)) is None or parsed > 30 * limits.DAY:
        raise ArgumentTypeError("give seconds, or a time such as 10m or 2h, up to 30d")
    return parsed


def loopback_warning(url: str) -> list[str]:
    if not is_loopback(urlsplit(url).hostname or ""):
        return []
    return [f"It names {url}, so it works on this machine only. For others: roger up --public-url https://NAME"]


async def _with_database(settings: CoordinatorSettings, url: str, use: Callable[[Database], Awaitable[T]]) -> T:
    await schema.migrate(url, settings.namespace)
    async with database.opened(url, settings.namespace, settings.policy) as opened:
        return await use(opened)
