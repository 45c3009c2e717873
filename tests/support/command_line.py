"""The `roger` command's parsers, for the tests that hold the manual and the releases to them."""

import re
import shlex
from contextlib import suppress

import pytest

from roger_ops import completion
from roger_ops.main import dispatch
from roger_wilco.commands.arguments import Group, Parser


def every_parser():
    """The parser of each command and of each action, by its words: `("send",)`, `("room", "join")`."""
    found = {}
    for name, parser in completion.parsers().items():
        found[name,] = parser
        if isinstance(parser, Group):
            found |= {(name, action): inner for action, inner in parser.actions.items()}
    return found


def commands(script):
    """The arguments of each `roger` in a shell script."""
    for line in script.splitlines():
        if found := re.search(r"(?:^|\s)roger ([a-z].*)", re.sub(r"(^|\s)#\s.*", "", line)):
            yield shlex.split(re.sub(r"\$\(.*?\)", "OUTPUT", re.split(r" [<>|] ", found[1])[0]))


class _Parsed(Exception):
    pass


def assert_parses(argv):
    """Give these arguments to the real command, and stop it as soon as its parser has taken them."""

    def parse_only(parse):
        def stop(self, *arguments):
            parse(self, *arguments)
            raise _Parsed

        return stop

    with pytest.MonkeyPatch.context() as patch, suppress(_Parsed):
        for method in ("parse_args", "parse_intermixed_args"):
            patch.setattr(Parser, method, parse_only(getattr(Parser, method)))
        pytest.fail(f"roger {shlex.join(argv)} gave {dispatch(argv)} before any parser saw it")
