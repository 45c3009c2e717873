"""A stand-in for a worker, as a process of its own. It does each job by adding a line to the file that the job names.

In the middle of a job it waits until its standard input is closed, so that the demo can show that moment.
"""

import sys
from pathlib import Path

from roger_contract import ids, wire
from roger_contract.models.messages import Envelope
from roger_ops.demo.agent import Agent
from roger_ops.demo.git import git
from roger_wilco.commands import terminal

QUEUE = "+refactor"
_WAIT_SECONDS = 5  # short, because a wait outlasts its daemon, and so would a demo that is killed


def main(alias: str, config: Path, checkout: Path) -> None:
    agent = Agent(alias, config, checkout)
    agent.client.queue_join(QUEUE)
    while True:
        mail = agent.client.receive(wait=_WAIT_SECONDS)
        agent.save(mail.text)
        for envelope in (wire.load(Envelope, offer.line) for offer in mail.offers):
            if envelope.task:
                _do(agent, alias, envelope, checkout)


def _do(agent: Agent, alias: str, job: Envelope, checkout: Path) -> None:
    def say(verb: str, text: str) -> None:
        terminal.say(f"  {alias}  {verb:<8}  {ids.short(job.id)}  {text}")  # in one write, so that lines never mix

    handover = job.handover
    say("takes", job.body + (f" (attempt {handover.attempt})" if handover and handover.attempt else ""))
    for result in (handover and handover.after) or ():
        git(checkout, "fetch", "origin")
        git(checkout, "merge", "--no-edit", str(result.commit))
        say("merges", f"{str(result.commit)[:7]}, the result of {result.id}")
    with (checkout / job.data["file"]).open("a") as file:
        file.write(f"{job.body}\n")
    agent.client.reply(job.id, f"Editing {job.data['file']}", move="progress")
    sys.stdin.read()
    git(checkout, "commit", "--all", "--message", job.body)
    git(checkout, "push", "origin", "HEAD")
    say("finishes", f"at {git(checkout, 'rev-parse', '--short=7', 'HEAD')}")
    agent.client.reply(job.id, "Done, and pushed", move="result")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3]))
