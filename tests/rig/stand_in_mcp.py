"""A stdio MCP server with one tool, for testing the rig without the product."""

from mcp.server import MCPServer

server = MCPServer("stand-in")


@server.tool(structured_output=False)
def echo(text: str) -> str:
    """Say the text back."""
    return text


if __name__ == "__main__":
    server.run()
