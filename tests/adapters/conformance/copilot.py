from typing import ClassVar

import pytest

from tests.adapters.conformance.driver import Driver
from tests.adapters.conformance.launches import ANSWER, Interactive, Piped, Typed
from tests.rig.copilot import Copilot
from tests.rig.replies import Call, on


class CopilotDriver(Driver):
    name = "copilot"
    rig = Copilot
    abilities = frozenset({"turns", "subagents", "approvals"})
    marks = (pytest.mark.extended,)
    approval_question = "Do you want to run this command?"
    launches: ClassVar = {
        "terminal": Interactive(),
        "terminal, experimental": Interactive(("--experimental",)),
        "a pipe": Piped("echo hi | $H --silent"),
        "redirected output": Typed("$H -sp hi > out"),
        "printing, experimental": Piped("$H -sp hi --experimental"),
        "streamed JSON": Piped("$H -p hi --output-format json", lambda output: ANSWER in output and ANSWER),
        "resume, printing": Piped("$H -sp hi --resume=$ID", resumes=True),
        "resume in a wrapper": Interactive(resumes=True, wrapped=True),
    }

    def allow_only_what_was_installed(self):
        self.harness.allowed = []

    def clear(self):
        self.harness.open_another(self.clear_command)
        self.await_tools()

    def tools_marker(self):
        """A session that is not a terminal's first takes prompts while its MCP servers start."""
        return f"*-{self.session_id}server.tools"

    def spawn(self, parent_reply, child_replies):
        """Returns a function that gives the subagent's requests."""
        errand = {"name": "errand", "description": "An errand", "prompt": "run this errand", "mode": "background"}
        start = Call("task", errand | {"agent_type": "general-purpose"})
        parent, child = on("delegate this", start, parent_reply), on("run this errand", *child_replies)
        return self._delegate(parent, child, lambda request: not request.count("delegate this"))


DRIVER = CopilotDriver
