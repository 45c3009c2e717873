"""`roger demo`: starts the fleet, tells both stories, and leaves nothing behind."""

import shutil
import signal
import sys
import tempfile
from pathlib import Path

from roger_contract.errors import RogerError
from roger_ops.demo import delivery, team
from roger_ops.demo.agent import Agent
from roger_ops.demo.narration import step
from roger_ops.local_fleet import COORDINATOR, LocalFleet
from roger_ops.postgres import cluster
from roger_wilco.commands.arguments import Parser


def build_parser() -> Parser:
    return Parser("demo", "Watch a team on two hosts finish a refactor through two crashes. It leaves nothing behind.")


def main(argv: list[str]) -> int:
    build_parser().parse_args(argv)
    if not shutil.which("git"):
        raise RogerError("not_found", "The demo's workers need git, which is not on your PATH. Install it.")
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with tempfile.TemporaryDirectory(prefix="roger-demo-") as folder, LocalFleet(Path(folder)) as fleet:
        step("Starting Postgres, a coordinator, and daemons for the hosts laptop and server")
        with cluster.attached(folder):  # here, so that the progress of a first download is seen
            pass
        fleet.start(COORDINATOR)
        fleet.add_host("laptop")
        fleet.add_host("server")
        fleet.start("laptop", "server")
        planner = Agent("planner", fleet.config("laptop"), fleet.folder)
        delivery.tell(fleet, planner)
        team.tell(fleet, planner)
    step("Everything has stopped, and its folder is gone. `roger up` starts a fleet, and `roger spawn` real workers.")
    return 0
