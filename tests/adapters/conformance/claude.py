import json
from typing import ClassVar

import pytest

from tests.adapters.conformance.driver import Driver
from tests.adapters.conformance.launches import Interactive, Piped, Typed, records
from tests.rig.claude import Claude
from tests.rig.replies import Call, on

_STREAM = records("type", "subtype", ignoring=("hook_started", "hook_response"))  # any hook at all adds those
_STREAMED = "--output-format stream-json --verbose"
_PROMPT = '{"type": "user", "message": {"role": "user", "content": "hi"}}'


class WithSdk(Piped):
    def _shell(self, harness, session):
        return harness.sdk_command(self.command)


class ClaudeDriver(Driver):
    name = "claude"
    rig = Claude
    abilities = frozenset({"turns", "subagents", "approvals"})
    marks = (pytest.mark.extended,)
    launches: ClassVar = {
        "terminal": Interactive(),
        "piped input": Piped("echo hi | $H"),
        "redirected output": Typed("$H hi > out"),
        "-p": Typed("$H -p hi > out"),
        "--print": Piped("$H --print hi"),
        "-p among other letters": Piped("$H -cp hi", resumes=True),
        "JSON": Piped("$H -p hi --output-format json", records("type", "subtype")),
        "streamed output": Piped(f"$H -p hi {_STREAMED}", _STREAM),
        "streamed input": Piped(f"echo '{_PROMPT}' | $H -p --input-format stream-json {_STREAMED}", _STREAM),
        "the SDK's query": WithSdk("query"),
        "the SDK's client": WithSdk("client"),
        "a profile": Interactive(("--settings", '{"env": {"PROFILE": "review"}}', "--append-system-prompt=-p")),
        "no transcript": Piped("$H -p hi --no-session-persistence"),
        "resume": Interactive(resumes=True),
        "resume, printing": Piped("$H -p hi --resume $ID", resumes=True),
        "a wrapper": Interactive(wrapped=True),
        "a wrapper, piped": Piped("echo hi | timeout 100 sh -c '\"$0\"; exit $?' $H | cat"),
    }

    def allow_only_what_was_installed(self):
        settings = json.loads(self.harness.settings.read_text())
        for tool in ("Bash", "Read", "Write", "Edit"):
            settings["permissions"]["allow"].remove(tool)
        self.harness.settings.write_text(json.dumps(settings))

    def spawn(self, parent_reply, child_replies):
        """Returns a function that gives the subagent's requests."""
        start = Call("Agent", {"description": "An errand", "prompt": "run this errand"})
        parent, child = on("delegate this", start, parent_reply), on("run this errand", *child_replies)
        return self._delegate(parent, child, lambda request: not request.count("delegate this"))

    def ask_approval(self):
        options = [{"label": label, "description": label} for label in ("Left", "Right")]
        question = {"question": "Which way?", "header": "Way", "multiSelect": False, "options": options}
        return self._stop_at(Call("AskUserQuestion", {"questions": [question]}), "Which way?")


DRIVER = ClaudeDriver
