"""Checks that mail would reach a session of each harness, if one were started from this shell."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator
from dataclasses import replace

from roger_contract import config
from roger_contract.errors import RogerError
from roger_ops.doctor import claude, codex, probe
from roger_ops.doctor.finding import Finding, failed, ok, skipped, warning
from roger_ops.install.command import named_config, roger_command
from roger_ops.install.harnesses import HARNESSES, Harness, Problem, Setup
from roger_ops.install.plan import Plan

# Each is given the harness's program, and asks it what its settings files alone cannot tell.
_PROBES: dict[str, Callable[[str], Iterator[Problem]]] = {"claude": claude.problems, "codex": codex.problems}


def check(config_path: str | None) -> Iterator[Finding]:
    setup = Setup(roger_command(), named_config(config_path))
    for name, harness in HARNESSES.items():
        if harness.is_present():
            yield _check(harness, setup)
        else:
            yield skipped(name, f"{harness.title} is not on this machine.")


def _check(harness: Harness, setup: Setup) -> Finding:
    name, title = harness.name, harness.title
    try:
        problems = _settings_problems(harness, setup)
    except RogerError as error:
        return failed(name, error.message, f"Mend that file, then run `roger install {name}`.")
    if program := shutil.which(name):
        try:
            version = _version(program)
            title = f"{title} {version}"
            if _numbers(version) < _numbers(harness.oldest):
                problems.insert(0, Problem(f"It is too old: we need {harness.oldest} or newer.", "Update it."))
            elif name in _PROBES and not any(problem.is_fatal for problem in problems):
                problems.extend(_PROBES[name](program))
        except probe.NoAnswer as error:
            problems.append(Problem(str(error), f"Check that {program} works."))
    else:
        found = f"`{name}` is not on the PATH, so only its settings files were checked."
        problems.append(Problem(found, "Run this again with it on the PATH.", is_fatal=False))
    if not problems:
        return ok(name, f"{title} is connected.")
    outcome = failed if any(problem.is_fatal for problem in problems) else warning
    found, fix = " ".join(problem.found for problem in problems), " ".join(problem.fix for problem in problems)
    return outcome(name, f"{title}: {found}", fix)


def _settings_problems(harness: Harness, setup: Setup) -> list[Problem]:
    """Compare its settings with what `roger install` would write."""
    setups, command = [setup], ["roger", "install", harness.name]
    if setup.config and os.path.realpath(setup.config) != os.path.realpath(config.host_config_path(os.environ)):
        command += ["--config", setup.config]
    else:  # entries that name no config find this one too
        setups.insert(0, replace(setup, config=None))
    plan = min((Plan(harness, each) for each in setups), key=lambda plan: len(plan.changes))
    if not plan.changes:
        return plan.problems
    files = ", ".join(os.path.basename(change.path) for change in plan.changes)
    stale = Problem(f"It is not connected, or not up to date ({files}).", f"Run `{shlex.join(command)}`.")
    return [stale, *plan.problems]


def _version(program: str) -> str:
    if found := re.search(r"\d+\.\d+\.\d+", probe.output([program, "--version"])):
        return found[0]
    raise probe.NoAnswer(f"`{os.path.basename(program)} --version` printed no version.")


def _numbers(version: str) -> list[int]:
    return [int(number) for number in version.split(".")]
