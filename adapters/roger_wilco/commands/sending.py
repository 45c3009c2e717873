"""`roger send`, `reply` and `wait`."""

from __future__ import annotations

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_contract.wait_seconds import DEFAULT_WAIT
from roger_wilco.commands import arguments
from roger_wilco.commands.command import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

_FAILED = ("refused", "cancelled", "expired", "dead")


class Wait(Command):
    def extend(self, parser: arguments.Parser) -> None:
        parser.add_argument("--all", dest="any", action="store_false", default=None, help="Wait for all: the default.")

    def perform(self, params: Json) -> int:
        return self.finish(self.channel.call("wait", {"timeout": DEFAULT_WAIT} | params))

    def finish(self, waited: Json, as_json: Json | None = None) -> int:
        self.show("wait", as_json if as_json and self.args.json else waited)
        self.show_envelopes(waited.get("question"), *(status.get("answer") for status in waited["messages"]))
        lost = any(status["state"] in _FAILED and "answer" not in status for status in waited["messages"])
        return int(waited["outcome"] == "timeout" or lost)


class Send(Wait):
    def extend(self, parser: arguments.Parser) -> None:
        text = f"Block until a task is answered or a message is delivered. The default is {DEFAULT_WAIT} s."
        parser.add_argument("--wait", type=arguments.seconds, metavar="[SECONDS]", help=text)
        parser.add_argument("--timeout", type=arguments.seconds, metavar="SECONDS", help="The same as --wait SECONDS.")
        parser.add_argument("--until", choices=("delivered", "answered"), help="What --wait waits for.")

    def perform(self, params: Json) -> int:
        seconds = self.args.wait if self.args.timeout is None else self.args.timeout
        if seconds is not None and not 0 <= seconds <= limits.LONGEST_WAIT:
            raise RogerError("validation_failed", f"Wait from 0 to {limits.LONGEST_WAIT} seconds. Nothing was sent.")
        sent = self.channel.call(self.operation, params)
        if (seconds is None and not self.args.until) or sent["state"] == "refused":
            self.show(self.operation, sent)
            return int(sent["state"] == "refused")
        timeout = DEFAULT_WAIT if seconds is None else seconds
        try:
            waited = self.channel.call("wait", {"ids": [sent["id"]], "timeout": timeout, "until": self.args.until})
        except RogerError as error:
            message = f"{sent['id']} is {sent['state']}, so don't send it again; but waiting failed. {error}"
            raise RogerError(error.code, message, {"id": sent["id"]}) from None
        rest = {key: value for key, value in waited.items() if key != "messages"}
        return self.finish(waited, sent | waited["messages"][0] | rest)
