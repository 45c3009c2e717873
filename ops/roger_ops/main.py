"""The `roger` command. It imports only what the chosen subcommand needs."""

import gc
import os
import sys

from roger_contract.errors import RogerError
from roger_ops.programs import PROGRAMS


def main() -> int:
    """Run the command line, and spare its exit the interpreter's clean-up, which is a tenth of a hook's time."""
    argv = sys.argv[1:]
    status = run(argv)
    if argv and argv[0] != "hook" and argv[0] in PROGRAMS:  # these may have exit handlers, and threads to wait for
        gc.freeze()  # skips the search for garbage
        return status
    try:
        for stream in filter(None, (sys.stderr, sys.stdout)):
            stream.flush()
    finally:
        os._exit(status)


def run(argv: list[str]) -> int:
    """Run a command, report its error if it has one, and return its exit status."""
    try:
        return dispatch(argv)
    except RogerError as error:
        from roger_wilco.commands import terminal

        terminal.report(error, as_json="--json" in argv[: argv.index("--") if "--" in argv else None])
        return 1
    except KeyboardInterrupt:
        return 130
    except OSError as error:
        from roger_wilco.commands import terminal

        # Or the interpreter would fail once more, flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            terminal.say_to_stderr(f"roger: {error}")
        return 1


def dispatch(argv: list[str]) -> int:
    name, rest = (argv[0], argv[1:]) if argv else ("--help", [])
    if name == "help" and rest:
        name, rest = rest[0], ["--help"]
    if name in PROGRAMS:
        return int(__import__(PROGRAMS[name][0], fromlist=["main"]).main(rest))
    if name == "send" and os.environ.get("ROGER_WILCO_TOKEN"):
        from roger_ops.token_send import TokenSend

        return TokenSend().run(name, rest)
    from roger_wilco.commands import table, terminal

    if command := table.find(name):
        return command.run(name, rest)
    if name in ("-h", "--help", "help"):
        terminal.say(*_overview())
    elif name == "--version":
        from importlib.metadata import version

        terminal.say(f"roger-wilco {version('roger-wilco')}")
    else:
        from roger_wilco.commands.arguments import nearest

        is_option = name.startswith("-")
        near = nearest(name, ["--help", "--version", *(() if is_option else (*PROGRAMS, *table.commands()))])
        advice = "Options go after the command." if is_option else "`roger --help` lists them."
        advice = f"Did you mean {near}?" if near else advice
        raise RogerError("unknown_operation", f"There is no command {name[:40]!r}. {advice}")
    return 0


def _overview() -> list[str]:
    from roger_wilco.commands.table import GROUPS

    groups = {"Running": {name: text for name, (_, text) in PROGRAMS.items()}} | {
        title: {name: command.summary for name, command in group().items()} for title, group in GROUPS.items()
    }
    lines = ["usage: roger COMMAND [--json] ...", "", "Durable messaging and coordination for coding agents."]
    lines += ["To begin: `roger up`, and in another terminal `roger install`. Or watch `roger demo`."]
    for title, group in groups.items():
        lines += ["", title, *(f"  {name:<13}{text}" for name, text in group.items())]
    return [*lines, "", "`roger COMMAND --help` says more. Wherever it says SECONDS, 10m, 2h or 7d will do too."]
