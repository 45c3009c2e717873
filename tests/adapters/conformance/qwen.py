import json
from typing import ClassVar

import pytest

from tests.adapters.conformance.driver import Driver
from tests.adapters.conformance.launches import Interactive, Piped, Typed, records
from tests.rig.qwen import Qwen
from tests.rig.replies import Call, Shell, on

_PROMPT = '{"type": "user", "message": {"role": "user", "content": "hi"}}'


class QwenDriver(Driver):
    name = "qwen"
    rig = Qwen
    abilities = frozenset({"turns", "subagents", "approvals"})
    marks = (pytest.mark.extended,)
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

    def start(self, **continuing):
        """The TUI takes prompts while its MCP servers start, and those turns lack their tools."""
        super().start(**continuing)
        marker = self.host.state_dir / f"hooks/{self.harness.pid}-server.tools"
        self.until(marker.exists, "our server to list its tools")

    def call(self, tool, **arguments):
        """It checks arguments against their schema, and has the model try again without a null."""
        return super().call(tool, **{name: value for name, value in arguments.items() if value is not None})

    def clear(self):
        """It has its new ID before it has done, and drops what is typed meanwhile."""
        super().clear()
        self.until(lambda: "go on (" not in self.harness.screen(), "the screen to be cleared")
        self.harness.wait_for(self.harness.ready)
        self.harness.wait_idle()

    def compact(self):
        # The request for a summary has tools, so it looks like a turn.
        self.model.script = lambda request: "<state_snapshot>Nothing much.</state_snapshot>"
        self.harness.submit("/compress")
        self.until(lambda: any(r.get("subtype") == "chat_compression" for r in self.harness.records()), "a summary")
        self.harness.wait_idle()

    def bodies(self):
        """A hook's context reaches the model with `&gt;` for each `>`."""
        return [body.replace("&gt;", ">") for body in super().bodies()]

    def spawn(self, parent_reply, child_replies):
        """Returns a function that gives the subagent's requests."""
        errand = {"description": "An errand", "prompt": "run this errand", "run_in_background": True}
        start = Call("agent", errand | {"subagent_type": "general-purpose"})
        parent, child = on("delegate this", start, parent_reply), on("run this errand", *child_replies)
        return self._delegate(parent, child, lambda request: not request.count("delegate this"))

    def ask_approval(self):
        """Start a session that stops at a question, and return a function that answers it."""
        self.allow_only_what_was_installed()
        self.start()
        self.begin(Shell("touch approved"))
        self.harness.wait_for("Yes, allow once")
        return lambda: self.harness.press("Enter")


DRIVER = QwenDriver
