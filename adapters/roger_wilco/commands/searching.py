"""`roger search`."""

from __future__ import annotations

from roger_wilco.commands import arguments
from roger_wilco.commands.command import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json


class Search(Command):
    hidden = ("words",)

    def extend(self, parser: arguments.Parser) -> None:
        text = "Words, paths, identifiers or IDs. A message needs them all. Put -- before one that starts with a dash."
        parser.add_argument("words", nargs="+", metavar="WORD", help=text)

    def perform(self, params: Json) -> int:
        return super().perform(params | {"words": " ".join(self.args.words)})
