"""`roger demo`: the main job, on real processes, with a crash in the middle."""

import json
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.markup import escape

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_contract.models.local import Hello, Transcript
from roger_ops.local_fleet import COORDINATOR, LocalFleet
from roger_ops.postgres import cluster
from roger_wilco import Client
from roger_wilco.commands.arguments import Parser

_TIMEOUT_SECONDS = 60
_MEANINGS = {
    "accepted": "Postgres has committed it",
    "received": "the server's daemon has committed it to SQLite",
    "delivered": "its exact envelope is in the builder's transcript, on disk",
}

console = Console(highlight=False, soft_wrap=True)


class Agent:
    """A stand-in for a harness: it is shown its mail, and then saves that to a transcript."""

    def __init__(self, fleet: LocalFleet, host: str, alias: str) -> None:
        self.session, self._transcript = ids.mint(), fleet.folder / f"{alias}.jsonl"
        transcript = Transcript("plain", str(self._transcript))
        hello = Hello(session=self.session, alias=alias, workspace="demo", pid=os.getpid(), transcript=transcript)
        hello.cwd = str(fleet.folder)
        self.client = Client(hello, config=fleet.config(host))
        self.client.whoami()  # a hello alone does not wait long for the registration

    def save(self, text: str) -> None:
        with self._transcript.open("a") as file:
            file.write(json.dumps({"session": self.session, "role": "user", "text": text}) + "\n")


def build_parser() -> Parser:
    return Parser("demo", "Watch a message cross two hosts and survive a crash. It leaves nothing behind.")


def main(argv: list[str]) -> int:
    build_parser().parse_args(argv)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    with tempfile.TemporaryDirectory(prefix="roger-demo-") as folder, LocalFleet(Path(folder)) as fleet:
        _step("Starting Postgres, a coordinator, and daemons for the hosts laptop and server")
        with cluster.attached(folder):  # here, so that the progress of a first download is seen
            pass
        fleet.start(COORDINATOR)
        fleet.add_host("laptop")
        fleet.add_host("server")
        fleet.start("laptop", "server")
        planner, builder = Agent(fleet, "laptop", "planner"), Agent(fleet, "server", "builder")
        _one_message(planner, builder)
        _a_crash(fleet, planner, builder)
        _step("The board")
        builder.client.claim(["path:src/parser/**"], note="rewriting the tokenizer")
        board = fleet.roger("board", "--session", planner.session, "--config", fleet.config("laptop"))
        console.print(escape(board), end="")
    _step("Everything has stopped, and its folder is gone. `roger up` starts a fleet of your own.")
    return 0


def _one_message(planner: Agent, builder: Agent) -> None:
    _step("The planner, on the laptop, sends to the builder, on the server")
    sent = planner.client.send("builder", "Please rewrite the tokenizer.")
    _show(sent.id, sent.state)
    _await_state(planner, sent.id, "received")
    mail = builder.client.receive()
    _step("The builder is shown it, but has not saved it. That is not delivery")
    console.print(f"  [dim]{escape(mail.offers[0].line)}[/]")
    _show(sent.id, planner.client.status(sent.id).state)
    _step("The builder's harness writes it to the transcript")
    builder.save(mail.text)
    _await_state(planner, sent.id, "delivered")


def _a_crash(fleet: LocalFleet, planner: Agent, builder: Agent) -> None:
    _step("Three more are on their way when the server's daemon is killed")
    fleet.processes["server"].send_signal(signal.SIGSTOP)  # so that they are in its socket, unread, when it dies
    sent = [planner.client.send("builder", f"Step {number} of 3.").id for number in (1, 2, 3)]
    fleet.stop("server", signal.SIGKILL)
    for message_id in sent:
        _show(message_id, planner.client.status(message_id).state)
    _step("The daemon starts again")
    fleet.start("server")
    for message_id in sent:
        _await_state(planner, message_id, "received")
    mail = builder.client.receive()
    _step("They arrive once each, in order: " + " ".join(json.loads(offer.line)["body"] for offer in mail.offers))
    if [offer.id for offer in mail.offers] != sent:
        raise RogerError("internal", "The mail did not arrive once each and in order.")
    builder.save(mail.text)
    for message_id in sent:
        _await_state(planner, message_id, "delivered")


def _await_state(sender: Agent, message_id: str, state: str) -> None:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while (found := sender.client.status(message_id).state) != state:
        if time.monotonic() > deadline:
            raise RogerError("internal", f"{message_id} is still {found}, and not {state}.")
        time.sleep(0.02)
    _show(message_id, found)


def _step(text: str) -> None:
    console.print(f"\n[bold]{escape(text)}[/]")


def _show(message_id: str, state: str) -> None:
    colour = "green" if state == "delivered" else "yellow"
    console.print(f"  {ids.short(message_id)}  [{colour}]{state:<9}[/]  {_MEANINGS.get(state, '')}")
