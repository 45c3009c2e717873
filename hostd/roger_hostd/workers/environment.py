"""Makes a worker's environment from a person's or the daemon's, without what belongs to another session."""

import os
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase

from roger_contract import config, session_variables
from roger_contract.errors import RogerError
from roger_hostd.workers.harnesses import HARNESSES

MARK = "ROGER_WILCO_WORKER"  # holds the worker's ID, by which `stop` finds processes that have left its tree

_CONFIG = "ROGER_WILCO_CONFIG"
_NOT_INHERITED = (
    "ROGER_WILCO_*",  # a session's names, and the daemon's credential
    *session_variables.BY_HARNESS.values(),
    *(pattern for harness in HARNESSES.values() for pattern in harness.inherited),
    *("TMUX", "TMUX_PANE", "CMUX_*", "STY", "TERM", "TERM_PROGRAM*", "COLUMNS", "LINES"),  # another terminal's
    *("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "PWD", "OLDPWD"),  # another checkout's
    *("NOTIFY_SOCKET", "WATCHDOG_*", "INVOCATION_ID", "JOURNAL_STREAM"),  # the daemon's service's
)


def inherited(variables: Mapping[str, str]) -> dict[str, str]:
    """Return the variables that a worker may have."""
    return {
        name: value
        for name, value in variables.items()
        if name == _CONFIG or (name and not any(fnmatchcase(name, pattern) for pattern in _NOT_INHERITED))
    }


def for_worker(variables: Mapping[str, str], *, id: str, alias: str, workspace: str, state_dir: str) -> dict[str, str]:
    """Add who the worker is, and where its daemon is if it would not find that by itself."""
    own = {MARK: id, "ROGER_WILCO_ALIAS": alias, "ROGER_WILCO_WORKSPACE": workspace}
    if not _leads_to(variables, state_dir):
        own["ROGER_WILCO_STATE_DIR"] = state_dir
    return {**variables, **own}


def _leads_to(variables: Mapping[str, str], state_dir: str) -> bool:
    path = config.host_config_path(variables)
    if variables.get("HOME") == os.environ.get("HOME") and os.path.isabs(path):
        with suppress(OSError, RogerError), open(path, "rb") as file:
            named = config.decode(file.read(), path).get("stateDir")
            return os.path.samefile(config.resolve(str(named), path), state_dir)
    return False
