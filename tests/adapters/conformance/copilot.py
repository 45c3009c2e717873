from typing import ClassVar

import pytest

from tests.adapters.conformance.driver import Driver
from tests.adapters.conformance.launches import ANSWER, Interactive, Piped, Typed
from tests.rig.copilot import Copilot
from tests.rig.replies import Call, Shell, on


class CopilotDriver(Driver):
    name = "copilot"
    rig = Copilot
    abilities = frozenset({"turns", "subagents", "approvals"})
    marks = (pytest.mark.extended,)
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
        self._await_tools()

    def start(self, **continuing):
        super().start(**continuing)
        self._await_tools()

    def _await_tools(self):
        """A session that is not a terminal's first takes prompts while its MCP servers start."""
        marker = f"hooks/*-{self.session_id}server.tools"
        self.until(lambda: any(self.host.state_dir.glob(marker)), "our server to list its tools")

    def compact(self):
        self.harness.submit("/compact")
        self.until(lambda: any(r["type"] == "session.compaction_complete" for r in self.harness.records()), "a summary")
        self.harness.wait_idle()

    def spawn(self, parent_reply, child_replies):
        """Returns a function that gives the subagent's requests."""
        errand = {"name": "errand", "description": "An errand", "prompt": "run this errand", "mode": "background"}
        start = Call("task", errand | {"agent_type": "general-purpose"})
        parent, child = on("delegate this", start, parent_reply), on("run this errand", *child_replies)
        return self._delegate(parent, child, lambda request: not request.count("delegate this"))

    def ask_approval(self):
        """Start a session that stops at a question, and return a function that answers it."""
        self.allow_only_what_was_installed()
        self.start()
        self.begin(Shell("touch approved"))
        self.harness.wait_for("Do you want to run this command?")
        return lambda: self.harness.press("Enter")


DRIVER = CopilotDriver
