"""What the private Postgres's tests share: queries, owners in other processes, and stand-in programs."""

import asyncio
import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import asyncpg
import psutil
import pytest

from roger_contract.errors import RogerError
from roger_ops.postgres.cluster import running
from tests.rig.processes import is_alive
from tests.rig.waiting import until


def ask(url, query, *arguments):
    async def once():
        connection = await asyncpg.connect(url)
        try:
            return await connection.fetchval(query, *arguments)
        finally:
            await connection.close()

    return asyncio.run(once())


def answers(url):
    with suppress(OSError, asyncpg.PostgresError, asyncpg.InterfaceError):
        return ask(url, "select true")
    return False


def major_of(url):
    return int(ask(url, "show server_version_num")) // 10000


def remember(url):
    ask(url, "create table kept as select 'safe' as word")


def remembers(url):
    return ask(url, "select word from kept") == "safe"


def refusal(state):
    with pytest.raises(RogerError) as caught, running(state):
        pass
    return caught.value


def family(pid):
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def kill(processes):
    """End processes so that none can react to the death of another."""
    for act in (psutil.Process.suspend, psutil.Process.kill):
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                act(process)
    wait_gone(processes)


def wait_gone(processes):
    until(lambda: not any(map(is_alive, processes)), "the processes to end")


def stand_in(folder, **scripts):
    """Fill `folder` with shell scripts that any user can run."""
    folder.mkdir()
    folder.chmod(0o755)
    for name, script in scripts.items():
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    return folder


def claims_version(version):
    return {"postgres": f"echo 'postgres (PostgreSQL) {version}'", "initdb": "exit 1"}


class Owner(subprocess.Popen):
    def __init__(self, mode, state):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        command = [sys.executable, Path(__file__).with_name("owner.py"), mode, state]
        super().__init__(command, text=True, start_new_session=True, **pipes)

    def ready(self):
        line = self.stdout.readline()
        assert line, self.stderr.read()
        held = json.loads(line)
        self.url, self.postmaster = held["url"], held["pid"]
        return self

    def leave(self):
        _, said = self.communicate()
        assert self.returncode == 0, said
        return said
