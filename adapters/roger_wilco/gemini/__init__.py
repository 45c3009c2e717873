"""Gemini CLI: hooks, the doorbell for wakes, and `roger mcp` for the tools."""
