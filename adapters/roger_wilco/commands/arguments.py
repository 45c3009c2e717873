"""Builds a command's parser from its operation's fields."""

from __future__ import annotations

import argparse
import json
import os
import sys

from roger_contract import durations, limits
from roger_contract.errors import RogerError
from roger_contract.wait_seconds import DEFAULT_WAIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, NoReturn

    from roger_wilco.channel import Json

# Keep argparse from looking for translations. `Parser.error` reads its English, and the search is slow.
argparse._ = str  # type: ignore[attr-defined]

_FLAGS = {"displayName": ["--name", "--display-name"], "claims": ["--claim"]}
_METAVARS = {"re": "ID", "ids": "ID", "keys": "KEY", "claims": "KEY", "paths": "PATH", "claimTokens": "TOKEN"}
_METAVARS |= {"wait": "[SECONDS]", "of": "WHO", "budget": "BYTES", "since": "TIME", "attach": "FILE..."}
_MOVES = {
    "ack": "Accept the task.",
    "progress": "Report on it.",
    "result": "Finish it.",
    "nack": "Decline it: it will not be tried.",
    "fail": "End it as failed: it was tried, and did not work.",
}
_NARGS = {(True, True): "+", (True, False): "*", (False, True): None, (False, False): "?"}  # by many, and required
_SHAPES = {"?": "[{}]", "+": "{}...", "*": "[{}...]"}


class _NoColours:
    def __getattr__(self, name: str) -> str:
        return ""


class _Formatter(argparse.RawDescriptionHelpFormatter):
    def __init__(self, prog: str) -> None:
        super().__init__(prog, width=100, max_help_position=30)  # with a width, argparse does not import shutil

    if sys.version_info[:2] == (3, 14):  # which imports its colours, and `inspect` with them, wanted or not
        _theme, _decolor = _NoColours(), str

        def _set_color(self, color: bool) -> None:
            pass


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str, examples: tuple[str, ...] = ()) -> None:
        super().__init__(
            prog=f"roger {command}",
            description=description,
            epilog="examples:\n" + "".join(f"  roger {example}\n" for example in examples) if examples else None,
            allow_abbrev=False,
            formatter_class=_Formatter,
        )
        self.color = False
        self.after_options = ""  # in the usage line

    def error(self, message: str) -> NoReturn:
        advice = f"See `{self.prog} --help`."
        if message.startswith("unrecognized arguments: "):
            flags = [word.partition("=")[0] for word in message.split() if word.startswith("-")]
            if flags and (near := nearest(flags[0], (f for action in self._actions for f in action.option_strings))):
                advice = f"Did you mean {near}?"
            elif self.after_options:
                advice = f"Put another program's own arguments after `--`. {advice}"
            elif not flags and self.name_of("body"):
                advice = "Put the whole text in quotes."
        raise RogerError("validation_failed", f"{message[:300]}. {advice}")

    def name_of(self, field: str) -> str | None:
        """Return what the command line calls a field of the request."""
        return next((str((*a.option_strings, a.metavar or field)[0]) for a in self._actions if a.dest == field), None)

    def synopsis(self) -> str:
        """Return a short usage line. argparse's own lists every option, which buries the arguments."""
        words = [
            _SHAPES.get(str(action.nargs), "{}").format(action.metavar or "|".join(action.choices or ()))
            for action in self._actions
            if not action.option_strings
        ]
        return " ".join([self.prog, *words, "[OPTIONS]", self.after_options]).rstrip()


class Group(Parser):
    """The parser of a command with several actions, such as `roger room`. Each action has a parser of its own."""

    def __init__(self, command: str, description: str, actions: dict[str, Parser]) -> None:
        super().__init__(command, description)
        self.actions = actions

    def parse_action(self, argv: list[str]) -> tuple[str, argparse.Namespace]:
        """Return the action that `argv` starts with, and its arguments."""
        if not argv or argv[0] not in self.actions:
            self.explain(argv)
        return argv[0], self.actions[argv[0]].parse_args(argv[1:])

    def explain(self, argv: list[str]) -> NoReturn:
        """Answer a command line that names no action: with the help, or with the action that it may have meant."""
        if not argv or argv[0] in ("-h", "--help"):
            self.print_help()
            self.exit()
        near = nearest(argv[0], self.actions)
        advice = f"Did you mean {near}?" if near else f"Use one of: {', '.join(self.actions)}."
        raise RogerError("unknown_operation", f"There is no `{self.prog} {argv[0][:40]}`. {advice}")

    def format_help(self) -> str:
        width = max(map(len, self.actions)) + 2
        listed = "".join(f"  {name:<{width}}{parser.description}\n" for name, parser in self.actions.items())
        return f"usage: {self.prog} ACTION ...\n\n{self.description}\n\n{listed}"


def nearest(word: str, known: Iterable[str]) -> str | None:
    """Return the known word that a typo is closest to. Dashes are not compared, since all flags share them."""
    from difflib import get_close_matches

    bare = {name.lstrip("-"): name for name in known}
    return next((bare[near] for near in get_close_matches(word.lstrip("-"), bare, n=1)), None)


def seconds(text: str) -> float:
    try:
        return float(text) if (parsed := durations.parse(text)) is None else parsed
    except ValueError:
        raise argparse.ArgumentTypeError(f"give seconds, or a time such as 10m, 2h or 7d, not {text!r}") from None


def moment(text: str) -> str:
    """Pin a date or a time of day to this machine's zone. A span is left for the coordinator's clock."""
    from datetime import datetime

    from roger_contract import moments

    if (parsed := moments.parse(text, datetime.now())) is None:
        raise argparse.ArgumentTypeError(f"give a time such as {moments.EXAMPLES}, not {text!r}")
    return parsed.isoformat() if moments.seconds_ago(text.lower()) is None else text


def add_fields(parser: Parser, fields: list[Json]) -> None:
    for field in fields:
        name, kind = field["name"], field["type"]
        options: dict[str, Any] = {"help": field.get("help", "").replace("%", "%%")}
        if name == "move":
            moves = parser.add_mutually_exclusive_group()
            for move in field["enum"]:
                moves.add_argument(f"--{move}", dest=name, action="store_const", const=move, help=_MOVES[move])
            continue
        if name == "body":
            options["help"] += " With -, it is read from standard input."
        if kind != "boolean":
            by_kind = {"integer": int, "number": seconds, "json": _json}
            options["type"] = moment if name == "since" else by_kind.get(kind, str)
            options["choices"] = field.get("enum")
            options["metavar"] = None if "enum" in field else _metavar(name, kind)
        if field.get("positional"):
            nargs = _NARGS[kind == "array", bool(field.get("required"))]
            parser.add_argument(name, nargs=nargs, **options)
            continue
        if kind == "boolean":
            options["action"] = argparse.BooleanOptionalAction if name == "task" else "store_true"
        elif kind == "array":
            options["action"] = "append"
        elif field.get("default"):
            options["help"] += f" The default is {field['default']}."
        flag = "--" + "".join(f"-{letter.lower()}" if letter.isupper() else letter for letter in name)
        parser.add_argument(*_FLAGS.get(name, [flag]), dest=name, default=None, **options)


def add_identity(parser: Parser) -> None:
    group = parser.add_argument_group("who acts, and how")
    group.add_argument("--json", action="store_true", help="Print JSON, errors too.")
    who = group.add_mutually_exclusive_group()
    who.add_argument("--session", metavar="ID", help="An agent session. The default is your harness's.")
    who.add_argument("--person", action="store_true", help="You, the user. The default at a terminal.")
    who.add_argument("--as", dest="script", metavar="NAME", help="A script, whose mail waits for its next run.")
    group.add_argument("--transcript", metavar="PATH", help="The session's transcript, in the plain format.")
    group.add_argument("--ephemeral", action="store_true", help="End the session when the calling process exits.")
    group.add_argument("--config", metavar="HOST_JSON", help="The host's config, if not ROGER_WILCO_CONFIG.")


def split(argv: list[str]) -> tuple[list[str], list[str]]:
    """Return the words before the first --, and those after it."""
    cut = argv.index("--") if "--" in argv else len(argv)
    return argv[:cut], argv[cut + 1 :]


def parse(parser: Parser, argv: list[str]) -> argparse.Namespace:
    """Parse a command line, with options anywhere in it.

    A bare --wait means a default time, and all that follows -- is taken as written.
    """
    options, rest = split(argv)
    options = _one_file_each(options)
    for index, word in enumerate(options):
        if word == "--wait" and durations.parse("".join(options[index + 1 : index + 2])) is None:
            options[index] = f"--wait={DEFAULT_WAIT}"
    # argparse loses track of -- between intermixed arguments, so these travel as placeholders.
    literal = {f"\0{index}": word for index, word in enumerate(rest)}
    parser.usage = parser.synopsis()
    parsed = parser.parse_intermixed_args([*options, *literal])
    if getattr(parsed, "body", None) == "-":
        parsed.body = _standard_input()
    for name, value in vars(parsed).items():
        if isinstance(value, str):
            setattr(parsed, name, literal.get(value, value))
        elif isinstance(value, list) and name != "data":
            setattr(parsed, name, [literal.get(item, item) for item in value])
    return parsed


def _one_file_each(words: list[str]) -> list[str]:
    """Give each file after --attach a flag of its own. The files end at a word that is none, such as the body."""
    result: list[str] = []
    is_listing = False
    for previous, word in zip(["", *words], words, strict=False):
        is_listing = previous == "--attach" or (is_listing and _may_be_file(word))
        result += ["--attach", word] if is_listing and previous != "--attach" else [word]
    return result


def _may_be_file(word: str) -> bool:
    """Tell whether a word names a file, or looks like it. A misspelt one must be refused, and not sent as the body."""
    is_path = len(word.split()) == 1 and ("/" in word or os.path.splitext(word)[1][1:].isalnum())
    return not word.startswith("-") and (is_path or os.path.lexists(word))


def params(parsed: argparse.Namespace, fields: list[Json]) -> Json:
    return {f["name"]: value for f in fields if (value := getattr(parsed, f["name"], None)) is not None}


def _metavar(name: str, kind: str) -> str:
    by_kind = {"number": "SECONDS", "integer": "N", "json": "JSON"}
    if (name, kind) == ("after", "array"):  # elsewhere it is a page's number
        return "ID"
    return _METAVARS.get(name) or by_kind.get(kind) or name.removeprefix("display").upper()


def _json(text: str) -> object:
    try:
        return json.loads(text)
    except RecursionError:
        raise argparse.ArgumentTypeError(f"nested too deeply: the limit is {limits.DATA_NESTING} levels") from None
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"not JSON: {error}") from None


def _standard_input() -> str:
    """Read a body from standard input. It is read as bytes, because text mode would turn CRLF into LF."""
    raw = sys.stdin.buffer.read(limits.BODY_BYTES + 1) if sys.stdin else b""
    if len(raw) > limits.BODY_BYTES:
        message = f"body: over {limits.BODY_BYTES} bytes. Put it in a file, and use --attach."
        raise RogerError("oversized_content", message, {"field": "body"})
    return raw.decode(errors="surrogateescape")  # the daemon says where it is not UTF-8
