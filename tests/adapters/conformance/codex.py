import pytest

from tests.adapters.conformance.driver import Driver
from tests.rig.codex import Codex
from tests.rig.replies import Call, on


class CodexDriver(Driver):
    name = "codex"
    rig = Codex
    abilities = frozenset({"turns", "subagents", "approvals"})
    marks = (pytest.mark.extended,)
    _started = None

    def start(self, **continuing):
        super().start(**continuing)
        self._started = self.harness.session_id
        self.turn()  # Codex runs no hook before the first prompt

    def spawn(self, parent_reply, child_replies):
        """Returns a function that gives the subagent's requests."""
        parent = on("delegate this", Call("spawn_agent", {"task_name": "errand", "message": "go"}), parent_reply)
        session = self.session_id
        return self._delegate(parent, on("NEW_TASK", *child_replies), lambda request: request.session_id != session)

    def ask_approval(self):
        """Start a session that stops at a question, and return a function that answers it."""
        self.harness.configure(approval_policy="on-request")
        self.start()
        escalated = {"cmd": "true", "sandbox_permissions": "require_escalated", "justification": "May it?"}
        self.begin(Call("exec_command", escalated))
        self.harness.wait_for("May it?")
        return lambda: self.harness.press("Enter")

    @property
    def session_id(self):
        return self.harness.session_id or self._started  # a dialog hides the status line


DRIVER = CodexDriver
