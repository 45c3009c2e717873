"""The `roger` command's parsers, for the tests that hold the manual and the releases to them."""

from roger_ops import completion
from roger_wilco.commands.arguments import Group


def every_parser():
    """The parser of each command and of each action, by its words: `("send",)`, `("room", "join")`."""
    found = {}
    for name, parser in completion.parsers().items():
        found[name,] = parser
        if isinstance(parser, Group):
            found |= {(name, action): inner for action, inner in parser.actions.items()}
    return found
