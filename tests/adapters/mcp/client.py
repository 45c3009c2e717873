"""The SDK's own client, made synchronous."""

import json
from contextlib import ExitStack

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters


class McpClient:
    def __init__(self, command, *, env, cwd=None):
        program, *arguments = map(str, command)
        server = StdioServerParameters(command=program, args=arguments, env=env, cwd=cwd)
        self._stack = ExitStack()
        self.portal = self._stack.enter_context(start_blocking_portal())
        self.sdk = self._stack.enter_context(self.portal.wrap_async_context_manager(Client(server)))

    def close(self):
        self._stack.close()

    def begin(self, tool, meta=None, **arguments):
        """A future, which can be cancelled."""
        return self.portal.start_task_soon(lambda: self.sdk.call_tool(tool, arguments, meta=meta))

    def text(self, tool, meta=None, **arguments):
        [block] = self.begin(tool, meta, **arguments).result(60).content
        return block.text

    def json(self, tool, meta=None, **arguments):
        return json.loads(self.text(tool, meta, **arguments))
