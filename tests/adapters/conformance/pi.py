import json
from typing import ClassVar

import pytest

from tests.adapters.conformance.driver import Driver
from tests.adapters.conformance.launches import Interactive, Piped, Typed, records
from tests.rig.pi import PiTui
from tests.rig.replies import Call

# Pi has no permission prompt of its own. Its users add one like this.
_GATE = """export default (pi) => pi.on("tool_call", async (event, ctx) =>
  ({ block: !(await ctx.ui.confirm("May it?", event.toolName)) }));"""

# Its input stays open until the turn is over.
_RPC = """rm -f out
(echo '{"type": "prompt", "message": "hi"}'; until grep -qs agent_settled out; do sleep 0.1; done) |
  $H --mode rpc > out && cat out"""


def _without_ours(output):
    """Reads RPC's records, but for those of our footer and our greeting."""
    lines = [
        line for line in output.split("\n") if line and json.loads(line).get("message", {}).get("role") != "custom"
    ]
    return records("type", ignoring=("extension_ui_request",))("\n".join(lines))


class PiDriver(Driver):
    name = "pi"
    rig = PiTui
    abilities = frozenset({"turns", "approvals"})
    marks = (pytest.mark.extended,)
    clear_command = "/new"
    launches: ClassVar = {
        "terminal": Interactive(),
        "piped input": Piped("echo hi | $H"),
        "redirected output": Typed("$H hi > out"),
        "-p": Typed("$H -p hi > out"),
        "--print": Piped("$H --print hi"),
        "streamed JSON": Piped("$H --mode json hi", records("type")),
        "RPC": Piped(_RPC, _without_ours),
        "a profile": Piped("mkdir -p profile; $H -p hi --session-dir profile --provider mock --model mock"),
        "no transcript": Piped("$H -p hi --no-session", joins=False),
        "resume": Interactive(resumes=True),
        "resume, printing": Piped("$H -p hi --continue", resumes=True),
        "a wrapper": Interactive(wrapped=True),
        "a wrapper, piped": Piped("echo hi | timeout 100 sh -c '\"$0\"; exit $?' $H | cat"),
    }

    def run_once(self, prompt):
        self.harness.pane = None
        return json.loads(self.harness.command("--mode", "json", "--print", prompt).partition("\n")[0])["id"]

    def ask_approval(self):
        self.harness.add_extension("gate", _GATE)
        return self._stop_at(Call("roger_board"), "May it?")


DRIVER = PiDriver
