"""The commands that show mail, and `roger file`.

`receive`, `serve` and `read` print only envelopes or parts, so that a transcript holds them exactly.
"""

from __future__ import annotations

import os
import sys
import time

from roger_contract import captions, limits
from roger_contract.errors import RogerError
from roger_wilco import harnesses
from roger_wilco.commands import arguments, terminal
from roger_wilco.commands.command import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

_ORPHAN_CHECK_SECONDS = 2


class Receive(Command):
    hidden: tuple[str, ...] = ("moment", "againAfter", "wait", "peek")

    def perform(self, params: Json) -> int:
        self.print(self.channel.call("receive", {"budget": self.default_budget()} | params))
        return 0

    def default_budget(self) -> int | None:
        chosen = os.environ.get("ROGER_WILCO_BUDGET", "")
        harness = harnesses.KNOWN.get(self.channel.hello.get("harness", ""))
        return int(chosen) if chosen.isdecimal() else harness.shell_budget if harness else None

    def print(self, mail: Json) -> None:
        terminal.say_to_stderr(*mail["notes"])
        terminal.say_to_stderr(
            *filter(None, (captions.caption(o["id"], o["age"], o.get("guidance")) for o in mail["offers"]))
        )
        terminal.say(*(offer["line"] for offer in mail["offers"]))
        if mail["more"] and type(self) is Receive:
            terminal.say_to_stderr("More mail is waiting: run `roger receive` again.")


class Serve(Receive):
    hidden = (*Receive.hidden, "limit")

    def perform(self, params: Json) -> int:
        import signal  # which builds enums, and every command imports this module

        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        self._parent, self._printed = os.getppid(), dict[tuple[str, int], None]()
        params |= {"againAfter": limits.LONGEST_SPAN, "limit": limits.BATCH_ITEMS}
        self.channel.call("listen", {"fresh": True})
        while True:
            try:
                self._relay(params)
                return 0
            except RogerError as error:
                if not error.transient:
                    raise
                terminal.say_to_stderr(f"roger: {error.message} Reconnecting.")
            if not self._reconnect():
                return 0

    def _relay(self, params: Json) -> None:
        while True:
            mail = self.channel.call("receive", params)
            # A restarted daemon has forgotten what it offered.
            lines = {(offer["id"], hash(offer["line"])): offer for offer in mail["offers"]}
            self.print(mail | {"offers": [offer for key, offer in lines.items() if key not in self._printed]})
            self._printed |= dict.fromkeys(lines)
            while len(self._printed) > limits.SERVED_LINES:
                del self._printed[next(iter(self._printed))]
            while not (mail["more"] or self.channel.event(_ORPHAN_CHECK_SECONDS)):
                if self._is_orphaned():
                    return

    def _reconnect(self) -> bool:
        pause = 0.05
        while not self._is_orphaned():
            time.sleep(pause := min(2 * pause, _ORPHAN_CHECK_SECONDS))
            try:
                self.channel.call("listen")
                return True
            except RogerError as error:
                if not error.transient:
                    raise
        return False

    def _is_orphaned(self) -> bool:
        """Whether its reader has gone, or its parent has, other than under nohup.

        An orphan would keep a dead session on the board.
        """
        import select
        import signal

        output = select.poll()
        output.register(sys.stdout, select.POLLERR | select.POLLHUP)
        left_behind = os.getppid() != self._parent and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN
        # macOS cannot poll a terminal or /dev/null, and answers POLLNVAL.
        return left_behind or any(events & (select.POLLERR | select.POLLHUP) for _, events in output.poll(0))


def _is_unread_by(me: Json, message: Json) -> bool:
    return message["to"].partition(":")[2] == me["session"] and message["state"] in ("accepted", "received")


class Read(Command):
    def perform(self, params: Json) -> int:
        message, me = self.channel.call("read", params), self.channel.caller
        if "onlooker" in self.channel.hello and _is_unread_by(me, message):  # reading that acknowledges it
            self.stop_looking()
            message = self.channel.call("read", params)
        if not self.args.json and me["evidence"] == "transcript":
            from roger_wilco.commands.views import attachments

            terminal.say_to_stderr(*attachments.listed(message))
            terminal.say(message["envelope"])
        else:
            self.show("read", message)
        return 0


class Page(Command):
    """Shows messages with their bodies. A person has then read them, unless they went to a program as JSON."""

    def perform(self, params: Json) -> int:
        page, me = self.channel.call(self.operation, params), self.channel.caller
        unread = [message["id"] for message in page["messages"] if _is_unread_by(me, message)]
        self.show(self.operation, page)
        if unread and me["kind"] == "person" and not (self.args.json or page.get("offline")):
            self.stop_looking()
            self.channel.call("mark_read", {"ids": unread})
        return 0


class File(Command):
    hidden = ("id",)

    def extend(self, parser: arguments.Parser) -> None:
        parser.add_argument("id", nargs="*", metavar="ID", help="Messages, by their IDs or short IDs.")
        parser.add_argument("--all", action="store_true", help="In place of IDs: all your mail but open tasks.")

    def perform(self, params: Json) -> int:
        references = list(dict.fromkeys(self.args.id))
        if self.args.all == bool(references):
            raise RogerError("validation_failed", "Name the messages to file, or else give --all.")
        if self.args.all:
            self.show("file_all", self.channel.call("file_all"))
            return 0
        status = 0
        for reference in references:  # one that cannot be filed does not hold up the rest
            try:
                self.show("file", self.channel.call("file", {"id": reference}))
            except RogerError as error:
                if error.transient or len(references) == 1:
                    raise
                terminal.report(error, as_json=self.args.json)
                status = 1
        return status
