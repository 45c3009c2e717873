"""Codex: hooks, and `roger mcp` for the tools."""
