"""Decides what a spawn may run, where, and with which variables. All its permissions are checked here.

All that anybody but this host's person can choose is the name of a profile. The command, the folder and the
environment then come from this host alone.
"""

import os
from contextlib import suppress
from dataclasses import dataclass

from roger_contract.errors import RogerError
from roger_contract.models.workers import Spawn
from roger_contract.settings import SpawnProfile
from roger_contract.wire import invalid
from roger_hostd.machine.workdirs import Workdir
from roger_hostd.workers import environment, programs
from roger_hostd.workers.harnesses import HARNESSES

_HELP_SECONDS = 20


@dataclass(frozen=True)
class PersonsChoices:
    """What this host's person has added to a spawn. It stays in the daemon while the rest goes to the coordinator."""

    arguments: list[str]
    variables: dict[str, str] | None
    folder: str | None
    workspace: str


@dataclass(frozen=True)
class Plan:
    harness: str
    profile: SpawnProfile | None
    argv: list[str]
    workdir: Workdir
    variables: dict[str, str]
    tmux: str
    git: str | None


async def make(request: Spawn, person: PersonsChoices | None, profiles: dict[str, SpawnProfile], host: str) -> Plan:
    """Check a spawn, and find all that it needs. Nothing is changed."""
    profile = profiles.get(request.profile)
    if not profile and not (person and request.profile in HARNESSES):
        raise _no_such_profile(request.profile, profiles, host, is_person=bool(person))
    name = profile.harness if profile else request.profile
    if not (harness := HARNESSES.get(name)):
        text = f"The profile {request.profile} on the host {host} names the harness {name}"
        raise RogerError("bad_config", f"{text}. Use one of: {', '.join(HARNESSES)}.")
    folder = profile.folder if profile else person and person.folder
    if not (folder and os.path.isdir(folder)):
        raise RogerError("not_found", f"The host {host} has no folder {folder or 'to start it in: name a cwd'}.")

    variables = environment.inherited(person.variables if person and person.variables else os.environ)
    where = "your PATH" if person and person.variables else f"the PATH of the daemon on {host}"
    tmux, program = programs.find("tmux", os.environ, variables), programs.find(harness.program, variables)
    git, workdir = programs.find("git", variables, os.environ), Workdir.of(folder)
    if not tmux:
        raise RogerError("not_found", f"Workers run in tmux, which is not on {where}. Install tmux, and try again.")
    if not program:
        raise RogerError("not_found", f"{harness.program} is not installed, or not on {where}.")
    if request.worktree and not (git and workdir.git_dir):
        problem = f"{folder} is in no git repository" if git else f"git is not on {where}"
        raise invalid(f"worktree: {problem}.", "worktree")

    arguments = [*(profile.args if profile else ()), *(person.arguments if person else ())]
    options = await _known_options(
        program, [option for option in harness.options if option not in arguments], variables
    )
    argv = [program, *harness.arguments, *options, *arguments, *harness.opening]
    return Plan(name, profile, argv, workdir, variables, tmux, git)


async def _known_options(program: str, options: list[str], variables: dict[str, str]) -> list[str]:
    """Return those of the options that this version of a program has."""
    listed: list[str] = []
    if options:
        with suppress(programs.Failed):  # then it will fail as a worker too, where its screen says why
            listed = (await programs.run([program, "--help"], variables, _HELP_SECONDS)).split()
    return [option for option in options if option in listed]


def _no_such_profile(name: str, profiles: dict[str, SpawnProfile], host: str, *, is_person: bool) -> RogerError:
    if is_person:
        known = ", ".join(dict.fromkeys([*HARNESSES, *profiles]))
        return RogerError("not_found", f"There is no harness or profile {name}. Use one of: {known}.")
    known = f"Its profiles are {', '.join(profiles)}." if profiles else "It has none: a person adds them to its config."
    text = f"Only a person on the host {host} may start what is not among its spawnProfiles, and {name} is not."
    return RogerError("forbidden", f"{text} {known}")
