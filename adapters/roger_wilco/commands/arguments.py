"""A command's parser, built from its operation's fields."""

from __future__ import annotations

import argparse
import json
import sys

from roger_contract import limits
from roger_contract.errors import RogerError
from roger_contract.patience import DEFAULT_WAIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

    from roger_wilco.channel import Json


_FLAGS = {"displayName": ["--name", "--display-name"], "claims": ["--claim"]}
_METAVARS = {"re": "ID", "ids": "ID", "keys": "KEY", "claims": "KEY", "paths": "PATH", "claimTokens": "TOKEN"}
_MOVES = {"ack": "accept the task", "progress": "report on it", "result": "finish it", "nack": "decline it"}


class Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str, examples: tuple[str, ...] = ()) -> None:
        super().__init__(
            prog=f"roger {command}",
            description=description,
            epilog="examples:\n" + "".join(f"  roger {example}\n" for example in examples) if examples else None,
            allow_abbrev=False,
            # With a width, argparse does not import shutil.
            formatter_class=lambda prog: argparse.RawDescriptionHelpFormatter(prog, width=100, max_help_position=30),
        )

    def error(self, message: str) -> NoReturn:
        raise RogerError("validation_failed", f"{message[:300]}. See `{self.prog} --help`.")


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
            options["type"] = {"integer": int, "number": float, "json": _json}.get(kind, str)
            options["choices"] = field.get("enum")
            options["metavar"] = None if "enum" in field else _metavar(name, kind)
        if field.get("positional"):
            nargs = "+" if kind == "array" else None if field.get("required") else "?"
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


def parse(parser: Parser, argv: list[str]) -> argparse.Namespace:
    """Options may stand anywhere, a bare --wait means a default time, and after -- all is taken as written."""
    cut = argv.index("--") if "--" in argv else len(argv)
    options = list(argv[:cut])
    for index, word in enumerate(options):
        if word == "--wait" and not "".join(options[index + 1 : index + 2]).replace(".", "", 1).isdigit():
            options[index] = f"--wait={DEFAULT_WAIT}"
    # argparse loses track of -- between intermixed arguments, so these travel as placeholders.
    literal = {f"\0{index}": word for index, word in enumerate(argv[cut + 1 :])}
    if not any(word == "--help" or word.startswith("-h") for word in options):
        parser.usage = parser.prog  # or argparse lays out a usage that nobody will see
    parsed = parser.parse_intermixed_args([*options, *literal])
    if getattr(parsed, "body", None) == "-":
        parsed.body = _standard_input()
    for name, value in vars(parsed).items():
        if isinstance(value, str):
            setattr(parsed, name, literal.get(value, value))
        elif isinstance(value, list) and name != "data":
            setattr(parsed, name, [literal.get(item, item) for item in value])
    return parsed


def params(parsed: argparse.Namespace, fields: list[Json]) -> Json:
    return {f["name"]: value for f in fields if (value := getattr(parsed, f["name"], None)) is not None}


def _metavar(name: str, kind: str) -> str:
    by_kind = {"number": "SECONDS", "integer": "N", "json": "JSON"}
    return _METAVARS.get(name) or by_kind.get(kind) or name.removeprefix("display").upper()


def _json(text: str) -> object:
    try:
        return json.loads(text)
    except RecursionError:
        raise argparse.ArgumentTypeError(f"nested too deeply: the limit is {limits.DATA_NESTING} levels") from None
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"not JSON: {error}") from None


def _standard_input() -> str:
    """As bytes, because text mode would turn CRLF into LF."""
    raw = sys.stdin.buffer.read(limits.BODY_BYTES + 1) if sys.stdin else b""
    if len(raw) > limits.BODY_BYTES:
        message = f"body: over {limits.BODY_BYTES} bytes. Send a path, a commit or a URL instead."
        raise RogerError("oversized_content", message, {"field": "body"})
    return raw.decode(errors="surrogateescape")  # the daemon says where it is not UTF-8
