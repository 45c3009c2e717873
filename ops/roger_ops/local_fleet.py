"""A throwaway fleet of real processes on loopback, for the demo, the benchmarks and the tests."""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from roger_contract.errors import RogerError
from roger_ops import configs
from roger_wilco import channel

COORDINATOR = "coordinator"
_START_SECONDS = 300  # the first start may fetch Postgres


def free_port() -> int:
    """Reserve a port. It is left in TIME_WAIT, so for a minute only a server that asks for it by number gets it."""
    with socket.create_server(("127.0.0.1", 0)) as probe, socket.create_connection(probe.getsockname()):
        probe.accept()[0].close()
        return int(probe.getsockname()[1])


class LocalFleet:
    def __init__(self, folder: Path, *, python: str = sys.executable, **coordinator_settings: Any) -> None:
        self.folder, self._python = folder, python
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        # The user's own settings must not aim any of this at their real fleet.
        keep = ("ROGER_WILCO_POSTGRES_BIN", "ROGER_WILCO_CACHE_DIR")
        self.environment = {k: v for k, v in os.environ.items() if not k.startswith("ROGER_WILCO_") or k in keep}
        self.environment["ROGER_WILCO_DESKTOP_NOTIFICATIONS"] = "false"  # nobody is meant by its mail to @me
        self.port = free_port()
        settings = {"listen": f"127.0.0.1:{self.port}", "stateDir": ".", **coordinator_settings}
        configs.write(str(self.config(COORDINATOR)), settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for name in reversed(list(self.processes)):
            self.stop(name)

    def config(self, name: str) -> Path:
        return self.folder / f"{name}.json"

    def log(self, name: str) -> str:
        return (self.folder / f"{name}.log").read_text(errors="replace")

    def roger(self, *arguments: str | Path) -> str:
        command = [self._python, "-m", "roger_ops", *arguments]
        done = subprocess.run(command, env=self.environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if done.returncode:
            raise RogerError("unavailable", f"`roger {arguments[0]}` failed: {done.stderr or done.stdout}".strip())
        return done.stdout

    def add_host(self, name: str) -> None:
        self.roger("host", "add", name, "--config", self.config(COORDINATOR), "--write", self.config(name))

    def start(self, *names: str) -> None:
        """Start the coordinator or hosts of these names, and wait until each answers."""
        for name in names:
            program = "coordinator" if name == COORDINATOR else "hostd"
            with (self.folder / f"{name}.log").open("ab") as log:
                self.processes[name] = subprocess.Popen(
                    [self._python, "-m", "roger_ops", program, self.config(name)],
                    env=self.environment,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                )
        for name in names:
            self._await(name, self._ask_health if name == COORDINATOR else self._ask_daemon)

    def stop(self, name: str, how: signal.Signals = signal.SIGTERM) -> int:
        process = self.processes.pop(name)
        process.send_signal(how)
        process.send_signal(signal.SIGCONT)
        try:
            return process.wait(30)
        except subprocess.TimeoutExpired:
            process.kill()
            return process.wait()

    def _await(self, name: str, ask: Callable[[str], bool]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while self.processes[name].poll() is None and time.monotonic() < deadline:
            try:
                if ask(name):
                    return
            except (OSError, RogerError):
                pass
            time.sleep(0.05)
        raise RogerError("unavailable", f"The {name} process did not start:\n{self.log(name)[-2000:]}")

    def _ask_health(self, _: str) -> bool:
        with socket.create_connection(("127.0.0.1", self.port), timeout=1) as connection:
            connection.sendall(b"GET /health HTTP/1.0\r\n\r\n")
            return b" 200 " in connection.recv(100)

    def _ask_daemon(self, name: str) -> bool:
        with channel.connect(channel.socket_path(str(self.config(name))), 2) as connection:
            connection.sendall(channel.frame(1, "address", {}))  # refused, which registers nobody
            return bool(connection.recv(1000))
