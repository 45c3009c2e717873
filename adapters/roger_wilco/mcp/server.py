"""`roger mcp`: the agent tools, over standard input and output."""

import asyncio
import os
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from roger_contract import wire
from roger_contract.models.local import Hello
from roger_wilco import catalogue, harnesses
from roger_wilco.commands.arguments import Parser
from roger_wilco.mcp.caller import Caller
from roger_wilco.mcp.relay import Relay

_ORPHAN_SECONDS = 1


def main(argv: list[str]) -> int:
    parent = os.getppid()
    parser = build_parser()
    options = parser.parse_args(argv)
    if not options.harness:
        caller = Caller(options.config, options.session, options.alias, options.workspace)
        wire.parse(Hello, caller.own)  # a bad name is reported at once
    elif options.session or options.alias or options.workspace:
        parser.error("with --harness, the harness names the session")
    else:
        caller = harnesses.part(options.harness, "caller").Caller(options.config)
    asyncio.run(_serve(Relay(caller), parent))
    return 0


def build_parser() -> Parser:
    parser = Parser("mcp", "Serve the agent tools to an MCP client, over standard input and output.")
    parser.add_argument("--session", metavar="ID", help="Act as this session, and not a new one that ends on exit.")
    parser.add_argument("--alias", help="The name that others send to.")
    parser.add_argument("--workspace", help="The default is that of the current folder.")
    parser.add_argument("--config", metavar="HOST_JSON", help="The host's config, if not ROGER_WILCO_CONFIG.")
    parser.add_argument("--harness", choices=harnesses.WITH_HOOKS, help="Act for the session that its hooks named.")
    return parser


async def _serve(relay: Relay, parent: int) -> None:
    tools = [types.Tool.model_validate(tool) for tool in catalogue.tools()]

    async def list_tools(*_: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=tools)

    async def call_tool(context: ServerRequestContext[Any], call: types.CallToolRequestParams) -> types.CallToolResult:
        result = await relay.call(call.name, call.arguments or {}, context.meta or {})
        # No structured content: harnesses would show that instead, escaped, and an envelope in it proves nothing.
        return types.CallToolResult(content=[types.TextContent(text=result.text)], is_error=result.failed)

    server = Server("roger", version=version("roger-wilco"), on_list_tools=list_tools, on_call_tool=call_tool)
    background = [asyncio.create_task(relay.register()), asyncio.create_task(_exit_with(parent))]
    try:
        async with stdio_server() as (reading, writing):
            await server.run(reading, writing, server.create_initialization_options())
    finally:
        for task in background:
            task.cancel()


async def _exit_with(parent: int) -> None:
    """The end of input is not enough: another child of a dead client may hold the pipe open."""
    while os.getppid() == parent:
        await asyncio.sleep(_ORPHAN_SECONDS)
    os._exit(0)  # a thread is blocked on standard input, and would hold up an orderly exit
