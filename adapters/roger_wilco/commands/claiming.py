"""`roger claim`, which with --check only looks for conflicts, and `roger release`."""

from __future__ import annotations

import json
import os

from roger_contract import limits
from roger_wilco.commands import arguments
from roger_wilco.commands.command import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Channel, Json

_OVERHEAD = 64  # counted for each path, which also keeps a request below its 10,000


class Claim(Command):
    hidden = ("waitId",)

    def run(self, name: str, argv: list[str]) -> int:
        if "--check" in arguments.split(argv)[0]:
            return _Check("conflicts").run(f"{name} --check", [word for word in argv if word != "--check"])
        return super().run(name, argv)

    def extend(self, parser: arguments.Parser) -> None:
        text = "Claim nothing, and fail if somebody else has claimed one of these paths."
        parser.add_argument("--check", action="store_true", help=text)
        text = "The same as --wait SECONDS."
        parser.add_argument("--timeout", dest="wait", type=arguments.seconds, metavar="SECONDS", help=text)


class _Check(Command):
    hidden = ("paths",)

    def extend(self, parser: arguments.Parser) -> None:
        # A commit may change no file.
        parser.add_argument("paths", nargs="*", metavar="PATH", help="Files, relative to the repository's root.")

    def perform(self, params: Json) -> int:
        result = conflicts(self.channel, self.args.paths)
        self.show(self.operation, result)
        return self.exit_status(result)


class Release(Command):
    def perform(self, params: Json) -> int:
        return super().perform(params | {"keys": params.get("keys") or None})


def conflicts(channel: Channel, paths: list[str]) -> Json:
    """Check any number of paths, in as many requests as they need."""
    batches: list[list[str]] = [[]]
    size = 0
    for path in paths:
        spelt = os.fsencode(path).decode(errors="replace")  # a name that is not UTF-8 is still under its folder's claim
        if (size := size + len(json.dumps(spelt)) + _OVERHEAD) > limits.LINE_BYTES // 2:
            batches, size = [*batches, []], 0
        batches[-1].append(spelt)
    answers = [channel.call("conflicts", {"paths": batch}) for batch in batches]
    stalest = max(answers, key=lambda answer: bool(answer.get("offline")))
    return stalest | {"conflicts": [conflict for answer in answers for conflict in answer["conflicts"]]}
