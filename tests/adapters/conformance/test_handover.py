"""Two real harnesses on two hosts, with nobody at either keyboard after the first prompt."""

import json

import pytest

from tests.adapters.conformance.claude import ClaudeDriver
from tests.adapters.conformance.pi import PiDriver
from tests.rig.replies import Call, Held, Read, Shell
from tests.support.attachments import paths_in


@pytest.mark.extended
def test_pi_hands_a_task_to_an_idle_claude_code_and_is_woken_by_the_result(installed, peer):
    pi, claude = installed(PiDriver, "a"), installed(ClaudeDriver, "c", env={"ROGER_WILCO_ALIAS": "builder"})
    work, steps = Held(Shell("echo $((6 * 7))")), []

    def builder(request):
        lines = [line for text in request.new for line in text.split("\n") if line.startswith('{"id"')]
        for task in (message for message in map(json.loads, lines) if "task" in message and "body" in message):
            steps[:] = [
                lambda _, task=task: Call("roger_reply", {"id": task["id"], "move": "ack"}),
                lambda _: work,
                lambda done, task=task: Call("roger_reply", {"id": task["id"], "move": "result", "body": done[0]}),
            ]
        return steps.pop(0)(request.results) if steps else "reported"

    claude.model.script = builder
    for driver in (claude, pi):
        driver.start()
        peer.finds(driver, "idle")

    task = pi.json("roger_send", to="builder", body="Multiply 6 by 7.", task=True)["id"]
    onlooker = pi.host.client(pi.session_id)
    status = onlooker.status
    claude.until(lambda: status(task).task.state == "accepted", "the ack")
    peer.finds(pi, "idle")
    asked = len(pi.model.requests)
    assert asked == 2, "an ack wakes nobody"
    work.release()

    pi.model.wait('"move":"result"', since=asked)
    assert pi.bodies()[-1].startswith("42")
    pi.until(lambda: onlooker.thread(task).messages[-1].state == "delivered", "evidence of the result")
    assert (status(task).state, status(task).evidence) == ("delivered", "transcript")


@pytest.mark.extended
def test_pi_attaches_a_patch_that_claude_code_on_another_host_reads_from_the_path_it_is_shown(installed, peer):
    pi, claude = installed(PiDriver, "a"), installed(ClaudeDriver, "c", env={"ROGER_WILCO_ALIAS": "reviewer"})
    claude.allow_only_what_was_installed()
    claude.model.script = lambda request: next(map(Read, paths_in("\n".join(request.new))), "read")
    for driver in (claude, pi):
        driver.start()
        peer.finds(driver, "idle")

    pi.turn(Shell("echo 'answer = 42' > answer.py && git add answer.py && git diff --cached > fix.patch"))
    sent = pi.json("roger_send", to="reviewer", body="Review this.", attach=["fix.patch"])["id"]
    claude.model.wait(lambda request: any("+answer = 42" in result for result in request.results))
    [path] = paths_in(claude.seen())
    assert path.is_relative_to(claude.host.state_dir) and path.read_bytes() == (pi.cwd / "fix.patch").read_bytes()
    peer.sees_delivered(claude, sent)
