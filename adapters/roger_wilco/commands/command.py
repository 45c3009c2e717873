"""The base classes of the session commands."""

from __future__ import annotations

import os

from roger_contract.errors import RogerError
from roger_wilco import catalogue, environment
from roger_wilco.channel import Channel
from roger_wilco.commands import arguments, names, terminal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import Namespace

    from roger_wilco.channel import Json

_FILLED_IN = ("disk", "spellings", "attachments")  # by the daemon
_OWN_MAIL = ("check", "inbox", "read")


class Command:
    """Calls one operation, with its fields as arguments, and prints the result.

    Subclasses add options in `extend`, and make more than one call in `perform`.
    """

    channel: Channel
    args: Namespace
    hidden: tuple[str, ...] = ()  # fields that the command sets itself, or that only adapters need

    def __init__(self, operation: str, *examples: str, help: str | None = None) -> None:
        self.operation, self.examples, self.help = operation, examples, help

    @property
    def summary(self) -> str:
        return self.help or str(catalogue.load()[self.operation]["help"])

    @property
    def fields(self) -> list[Json]:
        hidden = (*self.hidden, *_FILLED_IN)
        return [field for field in catalogue.load()[self.operation]["fields"] if field["name"] not in hidden]

    def build_parser(self, name: str) -> arguments.Parser:
        parser = arguments.Parser(name, self.summary, self.examples)
        arguments.add_fields(parser, self.fields)
        self.extend(parser)
        arguments.add_identity(parser)
        return parser

    def run(self, name: str, argv: list[str]) -> int:
        parser = self.build_parser(name)
        args = self.args = arguments.parse(parser, argv)
        hello = environment.hello(args.session, person=args.person, script=args.script, transcript=args.transcript)
        if (args.ephemeral or args.transcript) and not hello.get("session"):
            parser.error("--ephemeral and --transcript describe an agent session, so they need --session")
        hello["command"] = True
        if self.only_looks(hello):
            hello["onlooker"] = True
        if args.ephemeral:
            hello |= {"ephemeral": True, "pid": os.getppid()}
        with Channel(hello, args.config) as self.channel:
            try:
                return self.perform(arguments.params(args, self.fields))
            except RogerError as error:
                field, _, problem = error.message.partition(": ")  # an item of a list is named as `after.0`
                if args.json or not (typed := parser.name_of(field.rstrip(".0123456789"))):
                    raise
                raise RogerError(error.code, f"{typed}: {problem}", error.details) from None

    def only_looks(self, hello: Json) -> bool:
        """Tell whether to leave the caller off the board. An agent or a named script that asks for mail is at work."""
        is_at_work = self.operation in _OWN_MAIL and (hello.get("session") or hello.get("script"))
        return "forOnlookers" in catalogue.load()[self.operation] and not is_at_work

    def stop_looking(self) -> None:
        """Reconnect as a registered session, and no longer as an onlooker, for a call that changes something."""
        if self.channel.hello.pop("onlooker", None):
            self.channel.close()

    def extend(self, parser: arguments.Parser) -> None:
        pass

    def perform(self, params: Json) -> int:
        result = self.channel.call(self.operation, params)
        self.show(self.operation, result)
        return self.exit_status(result)

    def exit_status(self, result: Json) -> int:
        """Return 0 only if what was asked for has happened."""
        return int(bool(result.get("rejected") or result.get("conflicts")))

    def show(self, operation: str, result: Json) -> None:
        if self.args.json:
            for task in filter(None, [result.get("task"), *result.get("tasks", ())]):
                if "state" in task:  # scripts read `owner` also of a job that has none yet
                    task.setdefault("owner", None)
            terminal.say_json(result)
        else:
            from roger_wilco.commands.views import results

            is_person = self.channel.caller.get("kind") == "person"
            terminal.say(*results.lines(operation, names.in_place_of_addresses(result), for_person=is_person))

    def show_envelopes(self, *messages: Json | None) -> None:
        """Print the exact envelopes for an agent with a transcript, where they are evidence of delivery."""
        lines = [m["envelope"] for m in messages if m and m["state"] != "delivered"]
        if lines and not self.args.json and self.channel.call("address")["evidence"] == "transcript":
            terminal.say(*lines)


class CommandGroup(Command):
    """A command with several actions, such as `roger room`. Each action is a command itself."""

    def __init__(self, help: str, actions: dict[str, Command]) -> None:
        super().__init__("", help=help)
        self.actions = actions

    def build_parser(self, name: str) -> arguments.Group:
        parsers = {action: command.build_parser(f"{name} {action}") for action, command in self.actions.items()}
        return arguments.Group(name, self.summary, parsers)

    def run(self, name: str, argv: list[str]) -> int:
        # Options such as --json may come before the action.
        index = next((i for i, word in enumerate(argv) if word in self.actions), None)
        if index is None:
            self.build_parser(name).explain(argv)
        return self.actions[argv[index]].run(f"{name} {argv[index]}", argv[:index] + argv[index + 1 :])
