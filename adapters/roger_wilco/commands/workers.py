"""`roger spawn`, which adds the caller's environment and the words after `--` to its request."""

from __future__ import annotations

import os

from roger_wilco.commands import arguments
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
        cut = argv.index("--") if "--" in argv else len(argv)
        self._arguments = argv[cut + 1 :]
        return super().run(name, argv[:cut])

    def perform(self, params: Json) -> int:
        variables = [f"{name}={value}" for name, value in os.environ.items()]
        environment = list(filter(_is_text, variables)) if self.channel.hello.get("person") else None
        return super().perform(params | {"arguments": self._arguments or None, "environment": environment})

    def exit_status(self, result: Json) -> int:
        return int(any(worker["state"] != "ready" for worker in result["workers"]))


def _is_text(variable: str) -> bool:
    """Tell whether a variable is UTF-8, and so can be sent."""
    return not any("\ud800" <= character <= "\udfff" for character in variable)
