"""`roger send`, `reply` and `wait`."""

from __future__ import annotations

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_contract.wait_seconds import DEFAULT_WAIT
from roger_wilco.commands import arguments, names, terminal
from roger_wilco.commands.command import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json

_FAILED = ("refused", "cancelled", "expired", "dead")


def exit_status(sent: Json) -> int:
    """Return 0 only if a message is on its way to everybody that it was for."""
    return int(sent["state"] in _FAILED or bool(sent.get("refused")))


class Cancel(Command):
    def exit_status(self, result: Json) -> int:
        """Fail if somebody already has a message that was to be withdrawn. A task's owner is told to stop instead."""
        return int("task" not in result and any(d["state"] == "delivered" for d in result["deliveries"]))


class Wait(Command):
    hidden: tuple[str, ...] = ("waitId",)

    def extend(self, parser: arguments.Parser) -> None:
        parser.add_argument("--all", dest="any", action="store_false", default=None, help="Wait for all: the default.")

    def perform(self, params: Json) -> int:
        return self.finish(self.channel.call("wait", params))

    def finish(self, waited: Json, as_json: Json | None = None) -> int:
        self.show("wait", as_json if as_json and self.args.json else waited)
        answers = (status.get("answer") for status in waited["messages"])
        self.show_envelopes(waited.get("question"), waited.get("interruption"), *answers)
        return int(not waited.get("succeeded"))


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
            return exit_status(sent)
        if not self.args.json:
            self._warn(names.in_place_of_addresses(sent))
        wait = {"ids": [sent["id"]], "timeout": seconds, "until": self.args.until}
        try:
            waited = self.channel.call("wait", wait | {key: params[key] for key in params.keys() & {"awaitRecipient"}})
        except RogerError as error:
            message = f"{sent['id']} is {sent['state']}, so don't send it again; but waiting failed. {error}"
            raise RogerError(error.code, message, {"id": sent["id"]}) from None
        rest = {key: value for key, value in waited.items() if key != "messages"}
        return self.finish(waited, sent | waited["messages"][0] | rest) or int(bool(sent.get("refused")))

    def _warn(self, sent: Json) -> None:
        """Say at once what is wrong with a send, since its wait may be long."""
        lines = [f"It was refused for {refusal['to']}: {refusal['code']}." for refusal in sent.get("refused", [])]
        lines += [caution["message"] for caution in sent.get("cautions", [])]
        lines += ["It is queued on this host, and nobody has it yet."] if sent["state"] == "queued" else []
        terminal.say_to_stderr(*(f"roger: {line}" for line in lines))
