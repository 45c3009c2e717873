"""Qwen Code: hooks, its inbox socket for wakes, and `roger mcp` for the tools."""
