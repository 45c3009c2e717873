"""Checks that a worker of each of this host's `spawnProfiles` could be started."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress

import psutil

from roger_contract.models.health import Health
from roger_contract.settings import HostSettings, SpawnProfile
from roger_hostd.workers import programs
from roger_hostd.workers.harnesses import HARNESSES
from roger_ops.doctor.finding import Finding, failed, ok

_RESTART = "or start the daemon with it on its PATH. `roger service install` records your shell's."


def check(settings: HostSettings, health: Health | None) -> Iterator[Finding]:
    variables = _daemons_variables(health)
    for name, profile in settings.spawn_profiles.items():
        yield _check(name, profile, variables)


def _check(name: str, profile: SpawnProfile, variables: Mapping[str, str]) -> Finding:
    if not (harness := HARNESSES.get(profile.harness)):
        return failed("profile", f"{name} names the harness {profile.harness}.", f"Use one of: {', '.join(HARNESSES)}.")
    if not os.path.isdir(profile.folder):
        return failed("profile", f"{name} runs in {profile.folder}, which is no folder.", "Make it, or name another.")
    for program in ("tmux", harness.program):
        if not programs.find(program, variables):
            return failed(
                "profile", f"{name} needs {program}, which the daemon cannot find.", f"Install it, {_RESTART}"
            )
    return ok("profile", f"{name} runs up to {profile.max} of {profile.harness} in {profile.folder}.")


def _daemons_variables(health: Health | None) -> Mapping[str, str]:
    """Return the environment that a profile's workers get, which under a service is not this shell's."""
    with suppress(psutil.Error):
        if health and (variables := psutil.Process(health.pid).environ()):
            return variables
    return os.environ
