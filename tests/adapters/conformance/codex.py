from typing import ClassVar

import pytest

from tests.adapters.conformance.driver import Driver
from tests.adapters.conformance.launches import Interactive, Piped, Typed, records
from tests.rig.codex import Codex
from tests.rig.replies import Call, on

_TRUST = "--dangerously-bypass-hook-trust"


class CodexDriver(Driver):
    name = "codex"
    rig = Codex
    abilities = frozenset({"turns", "subagents", "approvals"})
    marks = (pytest.mark.extended,)
    launches: ClassVar = {
        "terminal": Interactive(),
        "piped input": Piped(f"echo hi | $H exec {_TRUST}"),
        "piped input, without exec": Piped(f"echo hi | $H {_TRUST}", joins=False, answers=False),
        "redirected output": Typed(f"$H exec {_TRUST} hi > out"),
        "exec": Piped(f"$H exec {_TRUST} hi"),
        "e": Piped(f"$H e {_TRUST} hi"),
        "streamed JSON": Piped(f"$H exec --json {_TRUST} hi", records("type")),
        "a profile": Interactive(("--profile", "review")),
        "a profile, with exec": Piped(f"$H --profile review exec {_TRUST} hi"),
        "no transcript": Piped(f"$H exec --ephemeral {_TRUST} hi"),
        "resume": Interactive(resumes=True),
        "resume, with exec": Piped(f"$H exec {_TRUST} resume $ID hi", resumes=True),
        "a wrapper": Interactive(wrapped=True),
        "a wrapper, piped": Piped(f"echo hi | timeout 100 sh -c '\"$0\" exec {_TRUST}; exit $?' $H | cat"),
    }
    _started = None

    def start(self, **continuing):
        super().start(**continuing)
        self._started = self.harness.session_id
        self.turn()  # Codex runs no hook before the first prompt

    def allow_only_what_was_installed(self):
        self.harness.configure(approval_policy="on-request")

    def spawn(self, parent_reply, child_replies):
        """Returns a function that gives the subagent's requests."""
        parent = on("delegate this", Call("spawn_agent", {"task_name": "errand", "message": "go"}), parent_reply)
        session = self.session_id
        return self._delegate(parent, on("NEW_TASK", *child_replies), lambda request: request.session_id != session)

    def ask_approval(self):
        self.allow_only_what_was_installed()
        escalated = {"cmd": "true", "sandbox_permissions": "require_escalated", "justification": "May it?"}
        return self._stop_at(Call("exec_command", escalated), "May it?")

    @property
    def session_id(self):
        return self.harness.session_id or self._started  # a dialog hides the status line


DRIVER = CodexDriver
