"""`roger mcp`: the agent tools, for any MCP client."""
