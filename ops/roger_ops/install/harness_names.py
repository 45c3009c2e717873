"""Finds the harnesses that a command line names."""

from difflib import get_close_matches

from roger_contract.errors import RogerError
from roger_ops.install import git_hook
from roger_ops.install.harnesses import HARNESSES, Harness

_SPELLINGS = {
    "claude-code": "claude",
    "claude code": "claude",
    "claudecode": "claude",
    "codex-cli": "codex",
    "gemini-cli": "gemini",
    "copilot-cli": "copilot",
    "github-copilot": "copilot",
    "qwen-code": "qwen",
    "open-code": "opencode",
    "opencode-ai": "opencode",
}


def has_git(words: list[str]) -> bool:
    return git_hook.NAME in map(str.lower, words)


def parse(words: list[str]) -> tuple[list[Harness], list[str]]:
    """Split words into the harnesses that we can set up and other names. A near miss is refused as a typo."""
    names = list(dict.fromkeys(_SPELLINGS.get(word.lower(), word.lower()) for word in words))
    others = [name for name in names if name not in HARNESSES and name != git_hook.NAME]
    for name in others:
        if near := get_close_matches(name, HARNESSES, n=1, cutoff=0.75):
            advice = f"Did you mean {near[0]}? For any other agent, see `roger install mcp`."
            raise RogerError("validation_failed", f"There is no harness {name[:40]!r}. {advice}")
    return [HARNESSES[name] for name in names if name in HARNESSES], others
