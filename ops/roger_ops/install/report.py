"""Applies each harness's plan, and reports the outcome. One that fails does not stop the next."""

from typing import Any

from roger_contract.errors import RogerError
from roger_ops.install import git_hook
from roger_ops.install.harnesses import HARNESSES, Harness, Setup
from roger_ops.install.plan import Plan
from roger_wilco.commands import terminal

Json = dict[str, Any]


def execute(harness: Harness, setup: Setup | None, *, dry_run: bool) -> Json:
    """Install `setup`, or uninstall if there is none, and return the outcome as --json shows it."""
    try:
        plan = Plan(harness, setup)
        if not dry_run:
            plan.apply()
    except RogerError as error:
        return {"name": harness.name, "changed": False, "files": [], "notes": []} | error.to_wire()
    changes = [
        {"path": change.path, "action": change.action} | ({"diff": "\n".join(change.diff())} if dry_run else {})
        for change in plan.changes
    ]
    notes = [f"{problem.found} {problem.fix}" for problem in plan.problems] + plan.notes
    notes += [harness.next_step] if setup and changes and not dry_run else []
    return {"name": harness.name, "changed": bool(changes), "files": changes, "notes": notes}


def show(result: Json, *, as_json: bool, done: str, unchanged: str) -> int:
    """Print the outcomes, and return the exit status."""
    errors = [outcome["error"] for outcome in result["harnesses"] if "error" in outcome]
    if as_json:
        terminal.say_json(result | ({"error": errors[0]} if errors else {}))
        return int(bool(errors))
    for outcome in result["harnesses"]:
        if "error" in outcome:
            terminal.report(RogerError.from_wire(outcome), as_json=False)
            continue
        state = unchanged if not outcome["changed"] else f"would be {done}" if result["dryRun"] else done
        title = git_hook.TITLE if outcome["name"] == git_hook.NAME else HARNESSES[outcome["name"]].title
        lines = [f"{title}: {state}."]
        for file in outcome["files"]:
            lines += file["diff"].split("\n") if "diff" in file else [f"  {file['action']}d {file['path']}"]
        _say(*lines, *(f"  {note}" for note in outcome["notes"]))
    _say(*result.get("notes", []))
    return int(bool(errors))


def _say(*lines: str) -> None:
    terminal.say(*("\t".join(map(terminal.safe, line.split("\t"))) for line in lines))
