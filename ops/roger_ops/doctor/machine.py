"""Checks this host's files and its daemon."""

import json
import os
import shlex
import shutil
import stat

from roger_contract import config, durations, limits, wire
from roger_contract.errors import RogerError
from roger_contract.models.health import Health
from roger_contract.settings import HostSettings
from roger_ops.doctor.finding import Finding, failed, ok, skipped, warning
from roger_wilco import channel

_TIMEOUT_SECONDS = 5
_STUCK_SECONDS = 5 * limits.MINUTE
_LEAST_FREE_BYTES = 16 * limits.MIB


def permissions(config_path: str, settings: HostSettings) -> Finding:
    state = settings.state_dir
    names = [name for name in (os.listdir(state) if os.access(state, os.R_OK) else []) if name.startswith("host")]
    secrets = [path for path in (config_path, *(os.path.join(state, name) for name in names)) if os.path.exists(path)]
    if exposed := [path for path in secrets if os.stat(path).st_mode & (stat.S_IRWXG | stat.S_IRWXO)]:
        return failed("permissions", f"Other users may open {', '.join(exposed)}.", f"chmod go= {shlex.join(exposed)}")
    if not os.path.isdir(state):
        return ok("permissions", "The config is private.")
    if os.stat(state).st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        return failed("permissions", f"Other users may change {state}.", f"chmod go= {shlex.quote(state)}")
    if not os.access(state, os.R_OK | os.W_OK | os.X_OK):
        return failed("permissions", f"You cannot use {state}.", "Run as the user that the daemon runs as.")
    if shutil.disk_usage(state).free < _LEAST_FREE_BYTES:
        return failed("permissions", f"The disk of {state} is full.", "Free some space.")
    return ok("permissions", "The config and the state are private.")


def daemon(settings: HostSettings) -> tuple[Finding, Health | None]:
    """Ask the daemon for its health. With no hello, so that a check puts nobody on the board."""
    try:
        with channel.connect(os.path.join(settings.state_dir, config.SOCKET_NAME), _TIMEOUT_SECONDS) as connection:
            connection.sendall(channel.frame(1, "health", {}))
            health = wire.load(Health, channel.result_of(json.loads(connection.makefile("rb").readline())))
    except RogerError as error:
        return failed("daemon", error.message, "Start it. `roger service install` keeps it running."), None
    except (OSError, ValueError):
        return failed("daemon", "It does not answer on its socket.", "Restart it. Its mail is safe on disk."), None
    return ok("daemon", f"It runs as PID {health.pid}, and knows {health.sessions} session(s)."), health


def stream(health: Health | None) -> Finding:
    if health is None:
        return skipped("stream", "No daemon answers.")
    if health.problem:
        buffers = (health.problem.details or {}).get("cause") == "buffering"
        fix = "Turn off buffering for /v1/stream. In nginx: proxy_buffering off." if buffers else None
        return failed("stream", health.problem.message, fix or "Mend that. The daemon then reconnects by itself.")
    if not health.online:
        return failed("stream", "The daemon is still opening it.", "Check again in 10 s, when it will know why.")
    return ok("stream", "It is open, and nothing buffers it.")


def backlog(health: Health | None) -> Finding:
    """Look for mail that is stuck. Mail for a session that is busy or gone is merely waiting."""
    if health is None:
        return skipped("backlog", "No daemon answers.")
    if (health.oldest_queued or 0) > _STUCK_SECONDS:
        found = f"{health.queued} sends are queued, the oldest for {durations.rough(health.oldest_queued or 0)}."
        return failed("backlog", found, "They go once the coordinator takes them. `roger status ID` says why not.")
    if stuck := [b for b in health.backlogs if b.should_wake and (b.oldest or 0) > _STUCK_SECONDS]:
        found = ", ".join(f"{b.alias or b.session} for {durations.rough(b.oldest or 0)}" for b in stuck)
        return failed("backlog", f"Mail has not woken the idle {found}.", "Give it a prompt, or restart its harness.")
    if blocked := [b for b in health.backlogs if b.doorbell_obstacle]:
        found = " ".join(f"The doorbell of {b.alias or b.session} cannot ring: {b.doorbell_obstacle}." for b in blocked)
        is_stuck = any((b.oldest or 0) > _STUCK_SECONDS for b in blocked)
        return (failed if is_stuck else warning)("backlog", found, "Mend that. It then rings by itself.")
    pending = sum(backlog.pending for backlog in health.backlogs)
    return ok("backlog", f"{health.queued} queued to go out, and {pending} waiting for their sessions.")
