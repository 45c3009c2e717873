"""`roger log` and `roger dead`."""

from __future__ import annotations

import time

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_wilco.commands import arguments, names, terminal
from roger_wilco.commands.command import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from roger_wilco.channel import Json


class Log(Command):
    hidden = ("wait",)

    def extend(self, parser: arguments.Parser) -> None:
        parser.add_argument("-f", "--follow", action="store_true", help="Keep going. With --json, a message a line.")

    def perform(self, params: Json) -> int:
        if not (self.args.json or params.keys() & {"to", "type", "state"}):
            params["withClaims"] = True
        if self.args.follow:
            self._follow(params)
        if "since" not in params or "limit" in params:
            return super().perform(params)
        self.show("log", self._whole(params))
        return 0

    def _whole(self, params: Json) -> Json:
        """Return all that has happened since a time, as one page."""
        params = params | {"limit": limits.PAGE_ITEMS}
        whole = page = self.channel.call("log", params)
        while len(page["messages"]) + len(page.get("claims", [])) == limits.PAGE_ITEMS:
            page = self.channel.call("log", params | {"after": page["next"]})
            for key in page.keys() & {"messages", "claims"}:
                whole[key] += page[key]
        return whole | {"next": page["next"]}

    def _follow(self, params: Json) -> NoReturn:
        from roger_wilco.commands.views import history

        page = self.channel.call("log", params)
        while True:
            if self.args.json:
                for entry in history.in_order(page):
                    terminal.say_json(entry)
            else:
                terminal.say(*history.log(names.in_place_of_addresses(page)))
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
    hidden = ("wait", "state", "withClaims")

    def perform(self, params: Json) -> int:
        return super().perform(params | {"state": "dead"})
