"""`roger spawn`, which adds the caller's environment and the words after `--` to its request, and `roger stop`."""

from __future__ import annotations

import os

from roger_contract.errors import RogerError
from roger_wilco.commands import arguments, terminal
from roger_wilco.commands.command import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json


class Spawn(Command):
    hidden = ("arguments", "environment", "id")
    _arguments: list[str]

    def build_parser(self, name: str) -> arguments.Parser:
        parser = super().build_parser(name)
        parser.after_options = "[-- ARGS...]"
        return parser

    def run(self, name: str, argv: list[str]) -> int:
        options, self._arguments = arguments.split(argv)
        return super().run(name, options)

    def perform(self, params: Json) -> int:
        variables = [f"{name}={value}" for name, value in os.environ.items()]
        environment = list(filter(_is_text, variables)) if self.channel.hello.get("person") else None
        return super().perform(params | {"arguments": self._arguments or None, "environment": environment})

    def exit_status(self, result: Json) -> int:
        return int(any(worker["state"] != "ready" for worker in result["workers"]))


class Stop(Command):
    @property
    def fields(self) -> list[Json]:
        several = {"type": "array", "help": "Each worker's alias or address."}
        return [field | several if field["name"] == "who" else field for field in super().fields]

    def perform(self, params: Json) -> int:
        """Stop each in turn. One that cannot be stopped leaves no other running."""
        status = 0
        for who in dict.fromkeys(params["who"]):
            try:
                status |= super().perform(params | {"who": who})
            except RogerError as error:
                if len(params["who"]) == 1:
                    raise
                terminal.report(
                    RogerError(error.code, f"{who}: {error.message}", error.details), as_json=self.args.json
                )
                status = 1
        return status


def _is_text(variable: str) -> bool:
    """Tell whether a variable is UTF-8, and so can be sent."""
    return not any("\ud800" <= character <= "\udfff" for character in variable)
