import pytest

from roger_wilco.claude import settings
from tests.adapters.conformance.driver import Driver
from tests.rig.claude import Claude
from tests.rig.harness import merge_json
from tests.rig.replies import Call, cues
from tests.support.fleet import ROGER


class ClaudeDriver(Driver):
    name = "claude"
    rig = Claude
    abilities = frozenset({"turns", "subagents", "approvals"})
    marks = (pytest.mark.extended,)

    def install(self):
        merge_json(self.harness.settings, {"hooks": settings.hooks([ROGER], str(self.host.config))})
        merge_json(self.harness.state, {"mcpServers": {"roger": settings.mcp_server([ROGER], str(self.host.config))}})
        self.harness.allow("mcp__roger", "Agent")

    def spawn(self, parent_reply, child_replies):
        """Returns a function that gives the subagent's requests."""
        start = Call("Agent", {"description": "An errand", "prompt": "run this errand"})
        parent, child = cues({"delegate": [start, parent_reply]}), cues({"run this errand": child_replies})

        def is_child(request):
            return not request.count("delegate this")

        self.model.script = lambda request: (child if is_child(request) else parent)(request)
        self.harness.submit("delegate this")
        self.model.wait(is_child, since=len(self.model.requests))
        self.model.wait(lambda request: not is_child(request) and request.results)
        return lambda: list(filter(is_child, self.model.requests))

    def ask_approval(self):
        """Start a session that stops at a question, and return a function that answers it."""
        options = [{"label": label, "description": label} for label in ("Left", "Right")]
        question = {"question": "Which way?", "header": "Way", "multiSelect": False, "options": options}
        self.start()
        self.begin(Call("AskUserQuestion", {"questions": [question]}))
        self.harness.wait_for("Which way?")
        return lambda: self.harness.press("Enter")


DRIVER = ClaudeDriver
