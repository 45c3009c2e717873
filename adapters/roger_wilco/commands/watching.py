"""`roger log` and `roger dead`."""

from __future__ import annotations

import time

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_wilco.commands import arguments, names, terminal
from roger_wilco.commands.command import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json


class Log(Command):
    hidden = ("wait",)

    def extend(self, parser: arguments.Parser) -> None:
        parser.add_argument("-f", "--follow", action="store_true", help="Keep going. With --json, a message a line.")

    def perform(self, params: Json) -> int:
        if not self.args.follow:
            return super().perform(params)
        from roger_wilco.commands.views.messages import headings

        page = self.channel.call("log", params)
        while True:
            if self.args.json:
                for message in page["messages"]:
                    terminal.say_json(message)
            else:
                terminal.say(*headings(names.in_place_of_addresses(self.channel, page)))
            page = self._next(params | {"after": page["next"], "wait": limits.HOUR})

    def _next(self, params: Json) -> Json:
        told = False
        while True:
            try:
                return self.channel.call("log", params)
            except RogerError as error:
                if not error.transient:
                    raise
                if not told:
                    terminal.say_to_stderr(f"roger: {error.message} Reconnecting.")
                told = True
                time.sleep(1)


class Dead(Command):
    hidden = ("wait", "state")

    def perform(self, params: Json) -> int:
        return super().perform(params | {"state": "dead"})
