"""`roger install`: adds our hooks, MCP server and skill to each harness's settings."""

import argparse
import json
import os
import sys
from dataclasses import replace

from roger_contract import config
from roger_contract.errors import RogerError
from roger_ops.install import git_hook, harness_names, report
from roger_ops.install.entries import SERVER
from roger_ops.install.harnesses import HARNESSES, SKILL, Harness, Setup
from roger_ops.install.plan import Plan
from roger_wilco.commands import terminal
from roger_wilco.commands.arguments import Parser


def main(argv: list[str]) -> int:
    args = build_parser().parse_intermixed_args(argv)
    harnesses, others = harness_names.parse(args.names)
    if not args.names:
        harnesses = [harness for harness in HARNESSES.values() if harness.is_present()]
    setup = Setup(roger_command(), named_config(args.config), args.approve)
    asking = [harness for harness in harnesses if _would_ask(harness, setup)] if setup.approve is None else []
    if asking and not (args.json or args.dry_run) and os.isatty(0) and os.isatty(1) and _ask_for_approval(asking):
        setup, asking = replace(setup, approve=True), []

    outcomes = [report.execute(harness, setup, dry_run=args.dry_run) for harness in harnesses]
    if harness_names.has_git(args.names):
        outcomes.append(git_hook.execute(setup, dry_run=args.dry_run))
    notes = [f"{_titles(asking)} will ask before using most roger_* tools. --approve allows them."] if asking else []
    if not os.path.exists(path := setup.config or config.host_config_path({})):
        notes.append(f"There is no host config at {path} yet. `roger up` or `roger join CODE` makes one.")
    result: report.Json = {"dryRun": args.dry_run, "harnesses": outcomes, "notes": notes}
    if others or not outcomes:
        result |= {"snippet": _snippet(setup), "skill": SKILL}
    status = report.show(result, as_json=args.json, done="installed", unchanged="already installed")
    if "snippet" in result and not args.json:
        terminal.say(*_manual_steps(result["snippet"], found_none=not args.names))
    return status


def build_parser() -> Parser:
    parser = Parser(
        "install",
        "Connect coding agents, by adding to their settings. `roger uninstall` undoes it.",
        ("install", "install claude codex --approve", "install pi --dry-run", "install git", "install mcp"),
    )
    text = f"{', '.join(HARNESSES)}. The default is all that are here. git has this repository check each commit "
    text += "against the claims. Any other name prints a snippet for MCP clients."
    parser.add_argument("names", nargs="*", metavar="HARNESS", help=text)
    parser.add_argument("--dry-run", action="store_true", help="Show the changes, and make none.")
    text = "Let the roger_* tools run without asking, or take that back. With neither, a terminal is asked."
    parser.add_argument("--approve", action=argparse.BooleanOptionalAction, help=text)
    parser.add_argument("--config", metavar="HOST_JSON", help="The host's config, if not ROGER_WILCO_CONFIG.")
    parser.add_argument("--json", action="store_true", help="Print JSON, errors too.")
    return parser


def roger_command() -> list[str]:
    """Find `roger` by an absolute path, since a harness's PATH may lack it. A link is kept: it outlasts upgrades."""
    for path in (sys.argv[0], os.path.join(os.path.dirname(sys.executable), "roger")):
        if os.path.basename(path) == "roger" and os.path.isfile(path) and os.access(path, os.X_OK):
            return [os.path.abspath(path)]
    return [sys.executable, "-m", "roger_ops"]


def named_config(flag: str | None) -> str | None:
    """Return the absolute path of the config that the user named, if any: a harness is started from elsewhere."""
    named = flag or os.environ.get("ROGER_WILCO_CONFIG")
    return os.path.abspath(os.path.expanduser(named)) if named else None


def _would_ask(harness: Harness, setup: Setup) -> bool:
    try:
        return Plan(harness, setup).changes != Plan(harness, replace(setup, approve=True)).changes
    except RogerError:  # applying the plan will say why
        return False


def _ask_for_approval(harnesses: list[Harness]) -> bool:
    terminal.say(
        "The roger_* tools send and read messages, and make claims. Unless they are allowed, a session",
        "that is woken by mail waits for you before it can answer.",
    )
    try:
        return input(f"Let {_titles(harnesses)} use them without asking? [y/N] ").strip().lower() in ("y", "yes")
    except (EOFError, UnicodeDecodeError):
        return False


def _titles(harnesses: list[Harness]) -> str:
    *most, last = (harness.title for harness in harnesses)
    return f"{', '.join(most)} and {last}" if most else last


def _snippet(setup: Setup) -> report.Json:
    server: report.Json = {"command": setup.roger[0], "args": [*setup.roger[1:], "mcp"]}
    return {"mcpServers": {SERVER: server | ({"env": {"ROGER_WILCO_CONFIG": setup.config}} if setup.config else {})}}


def _manual_steps(snippet: report.Json, *, found_none: bool) -> list[str]:
    return [
        *([f"Found none of {', '.join(HARNESSES)}. Name one to set it up all the same."] if found_none else []),
        "For any other MCP client, add this to its settings:",
        "",
        json.dumps(snippet, indent=2, ensure_ascii=False),
        "",
        "An agent with only a shell can use the `roger` command. In tmux or cmux, `roger doorbell` lets mail wake it.",
        f"Either way, give it this skill: {SKILL}",
    ]
