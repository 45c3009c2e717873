"""The actions of `roger room` that take more than their operation's fields, and `roger chat`."""

from __future__ import annotations

import time

from roger_contract.errors import RogerError
from roger_wilco.commands import arguments
from roger_wilco.commands.command import Command
from roger_wilco.commands.receiving import Page

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

_SETTINGS = ("topic", "allowBots", "echoSuppression", "commitmentGuard", "taskFlows")
_SWITCHES = {"on": True, "true": True, "yes": True, "off": False, "false": False, "no": False}


class Configure(Command):
    hidden = _SETTINGS

    def extend(self, parser: arguments.Parser) -> None:
        text = "topic=TEXT, allowBots=mentions|all|off, or on|off for echoSuppression, commitmentGuard and taskFlows."
        parser.add_argument("settings", nargs="*", metavar="KEY=VALUE", help=text)
        parser.add_argument("--topic", help="What the room is for.")

    def perform(self, params: Json) -> int:
        for setting in self.args.settings:
            key, equals, value = setting.partition("=")
            if not equals or key == "room":
                raise RogerError("validation_failed", f"Write KEY=VALUE, with one of: {', '.join(_SETTINGS)}.")
            params[key] = value if key in ("topic", "allowBots") else _SWITCHES.get(value.lower(), value)
        return super().perform({"topic": self.args.topic} | params)


class Topic(Command):
    hidden = _SETTINGS

    def extend(self, parser: arguments.Parser) -> None:
        parser.add_argument("topic", nargs="?", metavar="TEXT", help="The new topic. Without this, it is shown.")

    def only_looks(self, hello: Json) -> bool:
        return self.args.topic is None

    def perform(self, params: Json) -> int:
        if self.args.topic is None:
            room = self.channel.call("room_members", params)
            self.show("room_set", {key: value for key, value in room.items() if key != "members"})
            return 0
        return super().perform(params | {"topic": self.args.topic})


class History(Page):
    hidden = ("wait",)


class Link(Command):
    def perform(self, params: Json) -> int:
        status = super().perform(params)
        await_next_second()
        return status


def await_next_second() -> None:
    """Wait, so that an event which is signed after this command counts. Events are dated in whole seconds."""
    time.sleep(1 - time.time() % 1)


class Chat(Command):
    def perform(self, params: Json) -> int:
        from roger_wilco.commands import chat

        if not (self.channel.hello.get("session") or self.channel.hello.get("script")):
            self.channel.hello |= {"person": True, "pane": None}
        return chat.run(self.channel, self.args.config, params)
