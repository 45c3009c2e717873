from typing import ClassVar

import pytest

from tests.adapters.conformance.driver import Driver
from tests.adapters.conformance.launches import Interactive, Piped, Typed, records
from tests.rig.opencode import OpenCode
from tests.rig.replies import Call, on

_ERRAND = "an errand for the subagent"


class OpenCodeDriver(Driver):
    name = "opencode"
    rig = OpenCode
    abilities = frozenset({"turns", "approvals", "subagents"})
    marks = (pytest.mark.extended,)
    launches: ClassVar = {
        "terminal": Interactive(),
        "piped input": Piped("echo hi | $H run"),
        "redirected output": Typed("$H run hi > out"),
        "streamed JSON": Piped("$H run --format json hi", records("type")),
        "no transcript": Piped("OPENCODE_DB=:memory: $H run hi", joins=False),
        "resume": Interactive(resumes=True),
        "resume, printing": Piped("$H run --continue hi", resumes=True),
        "a wrapper": Interactive(wrapped=True),
    }

    def start(self, *arguments, **continuing):
        self.harness.start(*arguments, **continuing)
        if "ROGER_WILCO_ALIAS" in self.harness.env:
            self.harness.wait_for_session()  # which the plugin makes
        elif not continuing:
            self.harness.prompt("hello")

    def clear(self):
        self.harness.command_key("n")
        self.until(lambda: not self.session_id, "the empty prompt")
        self.harness.wait_for("Ask anything")
        self.harness.prompt("hello again")

    def compact(self):
        self.harness.command_key("c")
        self.until(
            lambda: any(r.get("summary") is True and r.get("finish") for r in self.harness.records()), "a summary"
        )
        self.harness.wait_idle()

    def ask_approval(self):
        self.harness.configure(permission={"roger_board": "ask"})
        return self._stop_at(Call("roger_board"), "Permission required")

    def spawn(self, held, replies):
        """Start a subagent. Its parent waits for it, so `held` is what that says afterwards."""
        task = Call("task", {"description": "Errand", "prompt": _ERRAND, "subagent_type": "general"})
        parent, child = on("delegate this", task, held), on(_ERRAND, *replies)
        return self._delegate(parent, child, lambda request: request.count(_ERRAND), parent_waits=True)


DRIVER = OpenCodeDriver
