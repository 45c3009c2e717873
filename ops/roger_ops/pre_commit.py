"""`roger hook git`: refuses a commit that changes a file under somebody else's claim."""

import os
import subprocess

from roger_contract import offline
from roger_wilco import environment
from roger_wilco.channel import Channel
from roger_wilco.commands import claiming, terminal
from roger_wilco.commands.views import claims

REFUSED = 3  # the one exit status that stops the commit, so that no crash can
_SECONDS = 6  # for the daemon, which gives the coordinator two to register and two to answer
_SHOWN = 20


def check(config: str | None) -> int:
    paths = _staged()
    if subprocess.run(["git", "rev-parse", "-q", "--verify", "MERGE_HEAD"], capture_output=True).returncode == 0:
        paths &= _staged("MERGE_HEAD")  # what a merge only brings in is not the committer's change
    if not paths:
        return 0
    with Channel(environment.hello() | {"onlooker": True}, config, _SECONDS) as channel:
        result = claiming.conflicts(channel, sorted(paths))
    if not (lines := claims.conflicts(result)):
        return 0
    lines[_SHOWN:] = [f"and {len(lines) - _SHOWN} more"] if len(lines) > _SHOWN else []
    lines += [offline.caveat(result.get("staleFor"))] if result.get("offline") else []
    for line in (*lines, "Nothing was committed. Ask the holder, or leave these files out of the commit."):
        terminal.say_to_stderr(f"roger: {line}")
    return REFUSED


def _staged(*since: str) -> set[str]:
    """List the files that the commit adds, changes or deletes. A rename counts under both names."""
    command = ["git", "diff", "--cached", "--name-only", "--no-renames", "--no-relative", "-z", *since, "--"]
    listed = subprocess.run(command, capture_output=True, check=True).stdout
    return set(map(os.fsdecode, filter(None, listed.split(b"\0"))))
