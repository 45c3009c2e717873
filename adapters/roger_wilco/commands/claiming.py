"""`roger claim`, which with --check only looks for conflicts."""

from __future__ import annotations

from roger_wilco.commands import arguments
from roger_wilco.commands.command import Command

TYPE_CHECKING = False
if TYPE_CHECKING:
    from roger_wilco.channel import Json


class Claim(Command):
    hidden = ("waitId",)

    def run(self, name: str, argv: list[str]) -> int:
        if "--check" in argv[: argv.index("--") if "--" in argv else None]:
            return _Check("conflicts").run(f"{name} --check", [word for word in argv if word != "--check"])
        return super().run(name, argv)

    def extend(self, parser: arguments.Parser) -> None:
        text = "Claim nothing, and fail if somebody else has claimed one of these paths. It suits a pre-commit hook."
        parser.add_argument("--check", action="store_true", help=text)
        text = "The same as --wait SECONDS."
        parser.add_argument("--timeout", dest="wait", type=arguments.seconds, metavar="SECONDS", help=text)


class _Check(Command):
    hidden = ("paths",)

    def extend(self, parser: arguments.Parser) -> None:
        # A commit may change no file.
        parser.add_argument("paths", nargs="*", metavar="PATH", help="Files, relative to the repository's root.")

    def perform(self, params: Json) -> int:
        return super().perform({"paths": self.args.paths})
