import json

import pytest

from tests.adapters.conformance.driver import Driver
from tests.rig.pi import PiTui
from tests.rig.replies import Call

# Pi has no permission prompt of its own. Its users add one like this.
_GATE = """export default (pi) => pi.on("tool_call", async (event, ctx) =>
  ({ block: !(await ctx.ui.confirm("May it?", event.toolName)) }));"""


class PiDriver(Driver):
    name = "pi"
    rig = PiTui
    abilities = frozenset({"turns", "approvals"})
    marks = (pytest.mark.extended,)
    clear_command = "/new"

    def run_once(self, prompt):
        return json.loads(self.harness.command("--mode", "json", "--print", prompt).partition("\n")[0])["id"]

    def ask_approval(self):
        """Start a session that stops at a question, and return a function that answers it."""
        self.harness.add_extension("gate", _GATE)
        self.start()
        self.begin(Call("roger_board"))
        self.harness.wait_for("May it?")
        return lambda: self.harness.press("Enter")


DRIVER = PiDriver
