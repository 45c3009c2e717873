from typing import ClassVar

import pytest

from tests.adapters.conformance.driver import Driver
from tests.adapters.conformance.launches import Interactive, Piped, Typed, records
from tests.rig.gemini import Gemini
from tests.rig.replies import Call, on


class GeminiDriver(Driver):
    name = "gemini"
    rig = Gemini
    abilities = frozenset({"turns", "subagents", "approvals"})
    marks = (pytest.mark.extended,)
    approval_question = "Allow once"
    refuses_nulls = escapes_context = True
    launches: ClassVar = {
        "terminal": Interactive(),
        "a pipe": Piped("echo hi | $H"),
        "redirected output": Typed("$H -p hi > out"),
        "a prompt as an argument, redirected": Typed("$H hi > out"),
        "streamed JSON": Piped("$H -p hi --output-format stream-json", records("type")),
        "plan mode": Piped("$H -p hi --approval-mode plan"),
        "resume, printing": Piped("$H -p hi --resume $ID", resumes=True),
        "resume in a wrapper": Interactive(resumes=True, wrapped=True),
    }

    def allow_only_what_was_installed(self):
        self.harness.policy.unlink(missing_ok=True)

    def tools_marker(self):
        """The TUI holds prompts back while its MCP servers start, but not commands."""
        return f"{self.harness.pid}-server.tools"

    def compact(self):
        self.harness.submit("/compress")
        self.harness.wait_for("Chat history compressed")

    def seen(self):
        return super().seen().replace("<hook_context>", "")

    def spawn(self, parent_reply, child_replies):
        """Returns a function that gives the subagent's requests. The parent waits for it."""
        start = Call("invoke_agent", {"agent_name": "generalist", "prompt": "run this errand"})
        done = Call("complete_task", {"result": {"response": "done"}})
        parent, child = on("delegate this", start, parent_reply), on("run this errand", *child_replies, done)
        return self._delegate(parent, child, lambda request: "complete_task" in request.tools, parent_waits=True)


DRIVER = GeminiDriver
