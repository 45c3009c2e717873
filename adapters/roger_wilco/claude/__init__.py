"""Claude Code: hooks, and `roger mcp` for the tools."""
