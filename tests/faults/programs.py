"""One program of a run, which is started again whenever it exits, as a service manager would."""

import asyncio
import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress

import psutil

from tests.faults.shim import Orders
from tests.rig.processes import is_alive

AMBUSH_SECONDS = 4  # how long a fault waits for its moment, before it is put back to be tried later


async def eventually(condition, seconds=AMBUSH_SECONDS):
    """Whether `condition()`, which may be a coroutine, came true in time."""
    deadline = time.monotonic() + seconds
    while not (await found if asyncio.iscoroutine(found := condition()) else found):
        if time.monotonic() > deadline:
            return False
        await asyncio.sleep(0.03)
    return True


class Program:
    def __init__(self, stage, name, command, account=None):
        self.name, self.command, self._stage, self._account = name, command, stage, account
        self.log = stage.folder / f"logs/{name}.log"
        self.orders = Orders.shared(orders := stage.commons / f"{name}.orders")
        self._environment = stage.environment | {"LD_PRELOAD": str(stage.shim), "FAULT_ORDERS": str(orders)}
        if account:
            os.chown(orders, account.uid, account.gid)
        self._process, self._held = None, 0

    @property
    def running(self):
        return self._process is not None and self._process.poll() is None

    def revive(self):
        if self.running or self._held:
            return
        if self._process:
            self._stage.history.record("exit", program=self.name, status=self._process.returncode)
        user = {}
        if self._account and self._account.is_other_user:
            user = {"user": self._account.uid, "group": self._account.gid, "extra_groups": []}
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                [*self._stage.tracer(self.name), *map(str, self.command)],
                env=self._environment,
                cwd="/",
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                **user,
            )

    def signal(self, number):
        """Sends it to the program and its children, and returns them."""
        if not self.running:
            return []
        first = psutil.Process(self._process.pid)
        if number != signal.SIGCONT:
            first.suspend()  # or it could fork meanwhile
        family = [*first.children(recursive=True), first]
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.send_signal(number)
        return family

    def kill(self):
        """Whether it was this that ended it."""
        if not (family := self.signal(signal.SIGKILL)):
            return False
        while any(map(is_alive, family)):
            time.sleep(0.002)
        return self._process.wait() == -signal.SIGKILL

    async def freeze(self, seconds):
        """Whether it was seen to stand still."""
        family = self.signal(signal.SIGSTOP)
        try:
            await asyncio.sleep(seconds)
            return bool(family) and is_stopped(family[-1].pid)
        finally:
            self.signal(signal.SIGCONT)

    @contextmanager
    def down(self):
        self._held += 1
        try:
            yield self.kill()
        finally:
            self._held -= 1


def is_stopped(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_STOPPED
    return False
