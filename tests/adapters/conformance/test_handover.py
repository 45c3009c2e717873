"""Two real harnesses on two hosts, with nobody at either keyboard after the first prompt."""

import json

import pytest

from tests.adapters.conformance.claude import ClaudeDriver
from tests.adapters.conformance.pi import PiDriver
from tests.rig.replies import Call, Held, Shell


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
