"""Ways to start a harness, each of which runs one prompt and returns what its user would notice."""

import json
import re
import shlex
from dataclasses import dataclass
from subprocess import DEVNULL, PIPE

ANSWER = "forty-two"
_COMPLAINT = re.compile(r"error|warn|fail|timed out|roger", re.IGNORECASE)
_EXIT_SECONDS = 25  # no measure of speed: a harness that waits for a hook of ours gives up only after 30


@dataclass
class Piped:
    """A shell command with no terminal. In it, `$H` is the harness. `read` reduces output that has IDs or times."""

    command: str
    read: object = str
    resumes: bool = False  # it needs an earlier session, whose ID is then `$ID`
    joins: bool = True  # it comes onto the board
    answers: bool = True

    def run(self, driver, session):
        harness = driver.harness
        child = harness.spawn(self._shell(harness, session), stdin=DEVNULL, stdout=PIPE, stderr=PIPE, text=True)
        output, errors = child.communicate(timeout=_EXIT_SECONDS)  # this also waits for whoever holds the pipes
        return {"status": child.returncode, "output": self.read(output), "complaints": _complaints(errors)}

    def _shell(self, harness, session):
        return ["sh", "-c", f"H={shlex.quote(str(harness.program))} ID={session}; {self.command}"]


class Typed(Piped):
    """The same, typed in a terminal, where it runs to its end unattended. Its output is in the file `out`."""

    def run(self, driver, session):
        harness = driver.harness
        pane = harness.terminal(self._shell(harness, session))
        harness.until(pane.has_exited, "it to exit", timeout=_EXIT_SECONDS)
        return {"status": pane.exit_status(), "output": self.read((harness.cwd / "out").read_text())}


@dataclass
class Interactive:
    """Its own interface in a terminal: a prompt, and then /quit."""

    arguments: tuple = ()
    resumes: bool = False
    wrapped: bool = False
    joins = answers = True

    def run(self, driver, session):
        harness = driver.harness
        harness.wrapper = ["sh", "-c", '"$@"; exit $?', "wrapper"] if self.wrapped else []
        harness.start(*self.arguments, resume=session)
        harness.prompt("what is it?")
        harness.wait_for(ANSWER)
        complaints = _complaints(re.sub("(?i)roger", "", harness.screen()))  # Pi lists its extensions, and has a footer
        harness.quit()
        return {"status": harness.pane.exit_status(), "output": ANSWER, "complaints": complaints}


def records(*keys, ignoring=()):
    """Reads JSON Lines as the kinds of their records, and the answer if it is among them."""

    def read(output):
        kinds = [[json.loads(line).get(key) for key in keys] for line in output.split("\n") if line]
        return [kind for kind in kinds if not set(kind) & set(ignoring)], ANSWER in output and ANSWER

    return read


def _complaints(text):
    return sorted({re.sub(r"\d+", "", line).strip() for line in text.split("\n") if _COMPLAINT.search(line)})
