"""GitHub Copilot CLI: hooks, an extension or the doorbell for wakes, and `roger mcp` for the tools."""
