from typing import ClassVar

import pytest

from tests.adapters.conformance.driver import Driver
from tests.adapters.conformance.launches import Interactive, Piped, Typed, records
from tests.rig.gemini import Gemini
from tests.rig.replies import Call, Shell, on


class GeminiDriver(Driver):
    name = "gemini"
    rig = Gemini
    abilities = frozenset({"turns", "subagents", "approvals"})
    marks = (pytest.mark.extended,)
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

    def start(self, **continuing):
        """The TUI holds prompts back while its MCP servers start, but not commands."""
        super().start(**continuing)
        marker = self.host.state_dir / f"hooks/{self.harness.pid}-server.tools"
        self.until(marker.exists, "our server to list its tools")

    def call(self, tool, **arguments):
        """It checks arguments against their schema, and has the model try again without a null."""
        return super().call(tool, **{name: value for name, value in arguments.items() if value is not None})

    def compact(self):
        self.harness.submit("/compress")
        self.harness.wait_for("Chat history compressed")

    def bodies(self):
        """A hook's context reaches the model with `&gt;` for each `>`."""
        return [body.replace("&gt;", ">") for body in super().bodies()]

    def seen(self):
        return super().seen().replace("<hook_context>", "")

    def spawn(self, parent_reply, child_replies):
        """Returns a function that gives the subagent's requests. The parent waits for it."""
        since = len(self.model.requests)
        start = Call("invoke_agent", {"agent_name": "generalist", "prompt": "run this errand"})
        done = Call("complete_task", {"result": {"response": "done"}})
        parent, child = on("delegate this", start, parent_reply), on("run this errand", *child_replies, done)
        self.model.script = lambda request: (child if _is_child(request) else parent)(request)
        self.harness.submit("delegate this")
        self.model.wait(_is_child, since=since)
        return lambda: list(filter(_is_child, self.model.requests[since:]))

    def ask_approval(self):
        """Start a session that stops at a question, and return a function that answers it."""
        self.allow_only_what_was_installed()
        self.start()
        self.begin(Shell("touch approved"))
        self.harness.wait_for("Allow once")
        return lambda: self.harness.press("Enter")


def _is_child(request):
    return "complete_task" in request.tools


DRIVER = GeminiDriver
