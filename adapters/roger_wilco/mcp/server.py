"""`roger mcp`: the agent tools, over standard input and output."""

import asyncio
import os
from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

from mcp import types
from mcp.server import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from roger_contract import limits
from roger_wilco import catalogue, harnesses
from roger_wilco.commands.arguments import Parser
from roger_wilco.hooks import declaration
from roger_wilco.hooks.state import is_running
from roger_wilco.mcp.relay import Relay
from roger_wilco.mcp_client import HookedClient, McpClient

_ORPHAN_SECONDS = 1


def main(argv: list[str]) -> int:
    parser = build_parser()
    options = parser.parse_args(argv)
    client: McpClient
    if not options.harness:
        from roger_wilco.mcp.plain_client import PlainClient  # its models would add to every start of a harness

        client = PlainClient(options.config, options.session, options.alias, options.workspace)
    elif options.session or options.alias or options.workspace:
        parser.error("with --harness, the harness names the session")
    else:
        client = _client_class(options.harness)(options.config, declaration.of(options.harness))
    if options.timeout is not None and not 1 <= options.timeout <= limits.LONGEST_WAIT:
        parser.error(f"--timeout takes from 1 to {limits.LONGEST_WAIT} seconds")
    client.timeout = options.timeout or client.timeout
    client.prepare_to_stop()
    client.begin()
    asyncio.run(_serve(Relay(client), client))
    return 0


def build_parser() -> Parser:
    parser = Parser("mcp", "Serve the agent tools to an MCP client, over standard input and output.")
    parser.add_argument("--session", metavar="ID", help="Act as this session, and not a new one that ends on exit.")
    parser.add_argument("--alias", help="The name that others send to.")
    parser.add_argument("--workspace", help="The default is that of the current folder.")
    parser.add_argument("--config", metavar="HOST_JSON", help="The host's config, if not ROGER_WILCO_CONFIG.")
    parser.add_argument("--harness", choices=harnesses.WITH_HOOKS, help="Act for the session that its hooks named.")
    parser.add_argument("--timeout", type=float, metavar="SECONDS", help="The client's limit for a call, if not 60.")
    return parser


def _client_class(harness: str) -> type[HookedClient]:
    has_own = find_spec(f"roger_wilco.{harness}.mcp_client")
    return harnesses.part(harness, "mcp_client").Client if has_own else HookedClient


async def _serve(relay: Relay, client: McpClient) -> None:
    tools = [types.Tool.model_validate(tool) for tool in catalogue.tools()]

    async def list_tools(*_: object) -> types.ListToolsResult:
        client.note_tools_listed()
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        result = await relay.call(call.name, call.arguments or {}, context.meta or {})
        is_error = result["failed"] and client.marks_errors
        # No structured content: harnesses would show that instead, escaped, and an envelope in it proves nothing.
        return types.CallToolResult(content=[types.TextContent(text=result["text"])], is_error=is_error)

    server = Server("roger", version=version("roger-wilco"), on_list_tools=list_tools, on_call_tool=call_tool)
    background = [asyncio.create_task(relay.register()), asyncio.create_task(_exit_with(client.pid))]
    try:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
    finally:
        for task in background:
            task.cancel()


async def _exit_with(client: int) -> None:
    """Exit when the client has. The end of input is not enough: another of its children may hold the pipe open."""
    parent = os.getppid()
    while os.getppid() == parent and is_running(client):
        await asyncio.sleep(_ORPHAN_SECONDS)
    os._exit(0)  # a thread is blocked on standard input, and would hold up an orderly exit
