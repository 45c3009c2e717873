"""A stand-in agent in a pane of the test's own tmux."""

import json
import shlex
import sys
from pathlib import Path

from roger_contract import ids
from tests.rig import programs
from tests.rig.waiting import until

AGENT = Path(__file__).with_name("stand_in_agent.py")


def line_for(sent, kind="message", sender="alice@app"):
    return f"Roger-Wilco mail: type={kind} from={sender} token={ids.short(sent.id)}. Run: roger check"


def outcome(sender, sent):
    return next((delivery.doorbell for delivery in sender.status(sent.id).deliveries or []), None)


def await_outcome(sender, sent, expected, report=str):
    until(lambda: outcome(sender, sent) == expected, expected, report=lambda: f"{outcome(sender, sent)}\n{report()}")


class TerminalAgent:
    """A pane that runs a shell, as a person's does, from which `start` runs the stand-in agent.

    The terminal echoes keys at once. Those that come before the agent's prompt leave that prompt where it
    looks like a draft for good, so whatever is meant for the agent waits for its prompt.
    """

    def __init__(self, host, tmux, folder, **variables):
        self.host, self.tmux, self.folder, self.log = host, tmux, folder, folder / "log"
        folder.mkdir(exist_ok=True)
        self.log.touch()
        self.env = {
            "HOME": str(folder),
            "PATH": programs.search_path("tmux"),
            "PS1": "> ",  # so that nothing on the screen tells it from the agent
            "ROGER_WILCO_CONFIG": str(host.config),
        }
        self.pane = tmux.open(["bash", "--norc", "--noprofile"], cwd=folder, env=self.env | variables)
        self.pane.wait_for(">")

    def start(self, prompt="> "):
        self.prompt = prompt.replace("raw", ">").strip()
        command = shlex.join([sys.executable, str(AGENT), str(self.log), prompt])
        self._answer_to(self.enter, f"clear; {command}")  # the screen cannot tell: the shell has the same prompt
        until(lambda: self.pane.screen() == self.prompt, "the agent's prompt", report=self.pane.screen)
        return self

    def register(self, *options):
        state = self.roger("doorbell", *options)
        self.address, self.pid = state["address"], state["pid"]
        self.session = self.address.partition(":")[2]
        self.client = self.host.client(self.session)
        return self

    def enter(self, text):
        self.tmux.run("send-keys", "-l", "-t", self.pane.id, text + "\r")

    def tell(self, text):
        self._await_prompt()
        self.enter(text)

    def type(self, text):
        self.tmux.run("send-keys", "-l", "-t", self.pane.id, text)
        self.pane.wait_for(text)

    def draft(self, text):
        self._await_prompt()
        self.type(text)

    def roger(self, *arguments):
        """Have the agent run the command."""
        return json.loads(self._answer_to(self.tell, "!" + shlex.join(["roger", *arguments, "--json"])))

    def in_shell(self, *arguments):
        """Run the command as a person would, at the pane's shell."""
        (output := self.folder / "output").unlink(missing_ok=True)
        self.enter(shlex.join(["roger", *arguments, "--json"]) + " > new; mv new output")
        until(output.exists, "the command", report=self.pane.screen)
        return json.loads(output.read_text())

    def heard(self, count=0):
        until(lambda: len(self._logged()) >= count, f"{count} lines", report=self.pane.screen)
        return self._logged()

    def await_obstacle(self, words):
        until(
            lambda: words in (self._obstacle() or ""), words, report=lambda: f"{self._obstacle()}\n{self.pane.screen()}"
        )

    def await_doorbell_idle(self):
        """Wait until the doorbell has nothing left to do. What has not rung by then never will."""
        parts = self.host.parts
        until(lambda: not parts.ringer.is_busy(parts.roster.sessions[self.session]), "the doorbell to be idle")

    def _await_prompt(self):
        if self.prompt:
            until(lambda: self.pane.screen().split("\n")[-1] == self.prompt, "the prompt", report=self.pane.screen)

    def _answer_to(self, send, text):
        count = len(self._logged(commands=True))
        send(text)
        answers = until(lambda: self._logged(commands=True)[count:], f"an answer to {text}", report=self.pane.screen)
        return answers[0].removeprefix("!")

    def _obstacle(self):
        return self.host.parts.ringer.obstacle(self.host.parts.roster.sessions[self.session])

    def _logged(self, *, commands=False):
        return [line for line in self.log.read_text().split("\n")[:-1] if line.startswith("!") == commands]
