import json
from typing import ClassVar

import pytest

from tests.adapters.conformance.driver import Driver
from tests.adapters.conformance.launches import Interactive, Piped, Typed, records
from tests.rig.qwen import Qwen
from tests.rig.replies import Call, on

_PROMPT = '{"type": "user", "message": {"role": "user", "content": "hi"}}'


class QwenDriver(Driver):
    name = "qwen"
    rig = Qwen
    abilities = frozenset({"turns", "subagents", "approvals"})
    marks = (pytest.mark.extended,)
    compact_command = "/compress"
    approval_question = "Yes, allow once"
    refuses_nulls = escapes_context = True
    launches: ClassVar = {
        "terminal": Interactive(),
        "a pipe": Piped("echo hi | $H"),
        "a prompt as an argument": Typed("$H hi > out"),
        "streamed input": Piped(
            f"echo '{_PROMPT}' | $H --input-format stream-json --output-format stream-json", records("type", "subtype")
        ),
        "no transcript": Piped("$H -p hi --chat-recording=false"),
        "resume, printing": Piped("$H -p hi --resume $ID", resumes=True),
        "resume in a wrapper": Interactive(resumes=True, wrapped=True),
    }

    def allow_only_what_was_installed(self):
        settings = json.loads(self.harness.settings.read_text())
        rules = settings["permissions"]["allow"]
        rules[:] = [rule for rule in rules if "roger" in rule]
        self.harness.settings.write_text(json.dumps(settings))

    def tools_marker(self):
        """The TUI takes prompts while its MCP servers start, and those turns lack their tools."""
        return f"{self.harness.pid}-server.tools"

    def clear(self):
        """It has its new ID before it has done, and drops what is typed meanwhile."""
        super().clear()
        self.until(lambda: "go on (" not in self.harness.screen(), "the screen to be cleared")
        self.harness.wait_for(self.harness.ready)
        self.harness.wait_idle()

    def compact(self):
        # The request for a summary has tools, so it looks like a turn.
        self.model.script = lambda request: "<state_snapshot>Nothing much.</state_snapshot>"
        super().compact()

    def spawn(self, parent_reply, child_replies):
        """Returns a function that gives the subagent's requests."""
        errand = {"description": "An errand", "prompt": "run this errand", "run_in_background": True}
        start = Call("agent", errand | {"subagent_type": "general-purpose"})
        parent, child = on("delegate this", start, parent_reply), on("run this errand", *child_replies)
        return self._delegate(parent, child, lambda request: not request.count("delegate this"))


DRIVER = QwenDriver
