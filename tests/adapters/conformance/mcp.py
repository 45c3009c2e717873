import json

import pytest

from roger_contract import ids
from tests.adapters.conformance.driver import Driver
from tests.adapters.mcp.client import McpClient
from tests.rig.waiting import until
from tests.support.fleet import ROGER


class McpDriver(Driver):
    """Any other client. The test plays its model, which fetches and acks."""

    name = "mcp"
    marks = (pytest.mark.extended,)
    abilities = frozenset()
    evidence = "token"
    session_id = None

    def __init__(self, folder, host, *, cwd=None, env=None):
        self.host, self.cwd, self._env = host, cwd, env or {}
        self._client, self._bodies = None, []

    def close(self):
        self.quit()

    def install(self):
        """There is only a snippet to paste."""

    def start(self, resume=None):
        self.session_id = resume or ids.mint()
        # The shell stands for the client's process, so that a test can kill it.
        command = ["/bin/sh", "-c", '"$@"; exit', "sh", ROGER, "mcp", "--session", self.session_id]
        self._client = McpClient(command, env=self.host.environment(**self._env), cwd=self.cwd)

    def quit(self):
        if client := self._client:
            self._client = None
            client.close()

    def process(self):
        return super().process().parent()

    def until(self, condition, what):
        return until(condition, what)

    def call(self, tool, **arguments):
        return self._client.text(tool, **arguments)

    def collect(self):
        """Like a model, it goes on until the inbox is empty."""
        while messages := json.loads(self.call("roger_inbox", wait=0 if self._bodies else 30))["messages"]:
            self._bodies += [message["body"] for message in messages]
            self.call("roger_ack", claimTokens=[message["claimToken"] for message in messages])

    def bodies(self):
        return self._bodies


DRIVER = McpDriver
