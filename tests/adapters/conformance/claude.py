import pytest

from tests.adapters.conformance.driver import Driver
from tests.rig.claude import Claude
from tests.rig.replies import Call, on


class ClaudeDriver(Driver):
    name = "claude"
    rig = Claude
    abilities = frozenset({"turns", "subagents", "approvals"})
    marks = (pytest.mark.extended,)

    def spawn(self, parent_reply, child_replies):
        """Returns a function that gives the subagent's requests."""
        start = Call("Agent", {"description": "An errand", "prompt": "run this errand"})
        parent, child = on("delegate this", start, parent_reply), on("run this errand", *child_replies)
        return self._delegate(parent, child, lambda request: not request.count("delegate this"))

    def ask_approval(self):
        """Start a session that stops at a question, and return a function that answers it."""
        options = [{"label": label, "description": label} for label in ("Left", "Right")]
        question = {"question": "Which way?", "header": "Way", "multiSelect": False, "options": options}
        self.start()
        self.begin(Call("AskUserQuestion", {"questions": [question]}))
        self.harness.wait_for("Which way?")
        return lambda: self.harness.press("Enter")


DRIVER = ClaudeDriver
