"""The first story: what `delivered` means, with a daemon that is killed while the message is on its way."""

import signal

from roger_contract import ids
from roger_ops.demo.agent import Agent
from roger_ops.demo.narration import console, step, until
from roger_ops.local_fleet import LocalFleet

_MEANINGS = {
    "accepted": "Postgres has committed it",
    "received": "the server's daemon has committed it to SQLite",
    "delivered": "its exact envelope is in the reviewer's transcript, on disk",
}


def tell(fleet: LocalFleet, planner: Agent) -> None:
    reviewer = Agent("reviewer", fleet.config("server"), fleet.folder)
    step("The planner, on the laptop, writes to the reviewer, on the server, whose daemon is killed just then")
    fleet.processes["server"].send_signal(signal.SIGSTOP)  # so that it is in its socket, unread, when it dies
    sent = planner.client.send("reviewer", "A refactor of the parser begins.").id
    fleet.stop("server", signal.SIGKILL)
    _show(planner, sent, "accepted")
    step("The daemon starts again, and the reviewer is shown the message. That is not delivery")
    fleet.start("server")
    mail = until(lambda: reviewer.client.receive().text, "the message")
    _show(planner, sent, "received")
    step("The reviewer's harness writes it to the transcript")
    reviewer.save(mail)
    _show(planner, sent, "delivered")


def _show(sender: Agent, message_id: str, state: str) -> None:
    """Print a message's state, once its sender sees that."""
    until(lambda: sender.client.status(message_id).state == state, f"the message to be {state}")
    colour = "green" if state == "delivered" else "yellow"
    console.print(f"  {ids.short(message_id)}  [{colour}]{state:<9}[/]  {_MEANINGS[state]}")
