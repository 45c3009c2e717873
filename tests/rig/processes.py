"""The processes that a test started, so that it can end those and no others."""

import time
from contextlib import suppress

import psutil


class Family:
    """Adopted processes and their descendants. psutil checks start times, so a reused PID is safe."""

    def __init__(self):
        self._members = set()

    def adopt(self, pid):
        with suppress(psutil.NoSuchProcess):
            self._members.add(psutil.Process(pid))

    def note(self):
        """Learn of new descendants. Hooks run detached, and cannot be traced once their parent is gone."""
        living = self.living()
        for member in living:
            with suppress(psutil.NoSuchProcess):
                if member.parent() not in living:
                    self._members.update(member.children(recursive=True))

    def living(self):
        return {member for member in list(self._members) if is_alive(member)}

    def kill(self):
        self.note()
        while living := self.living():
            for member in living:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            time.sleep(0.01)


def started_with(**variables):
    """The living processes that have these variables, however they were detached. `info` has cmdline and ppid."""
    processes = psutil.process_iter(["environ", "cmdline", "ppid"])
    return [process for process in processes if variables.items() <= (process.info["environ"] or {}).items()]


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
