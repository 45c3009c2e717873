"""The harnesses that are known by name. Commands and hooks import this on every run."""

from __future__ import annotations

import os

from roger_contract.session_variables import BY_HARNESS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType


class Harness:
    def __init__(
        self,
        session_variable: str | None,
        home_variable: str,
        default_home: str,
        transcripts: str,
        *,
        shell_budget: int | None = None,
        has_hooks: bool = False,
    ) -> None:
        self.session_variable = session_variable  # which it gives its shell commands, if any
        self.home_variable, self._default_home = home_variable, default_home
        self._transcripts = transcripts  # a folder in its home, or $VARIABLE if that names the file or its folder
        self.shell_budget = shell_budget  # just under the bytes that it keeps of a shell command's output
        self.has_hooks = has_hooks  # then its package here has `declaration` and `events`

    def home(self) -> str:
        return os.path.abspath(os.path.expanduser(os.environ.get(self.home_variable) or self._default_home))

    def transcripts(self) -> str | None:
        if self._transcripts.startswith("$"):
            return os.environ.get(self._transcripts[1:])
        return os.path.join(self.home(), self._transcripts)


# Each name is also that of the harness's transcript format.
KNOWN = {
    "muse": Harness(BY_HARNESS["muse"], "XDG_DATA_HOME", "~/.local/share", "muse/sessions"),
    "pi": Harness(BY_HARNESS["pi"], "PI_CODING_AGENT_DIR", "~/.pi/agent", "$PI_SESSION_FILE", shell_budget=45_000),
    "claude": Harness(
        BY_HARNESS["claude"], "CLAUDE_CONFIG_DIR", "~/.claude", "projects", shell_budget=28_000, has_hooks=True
    ),
    "codex": Harness(BY_HARNESS["codex"], "CODEX_HOME", "~/.codex", "sessions", shell_budget=9_000, has_hooks=True),
    "qwen": Harness(
        BY_HARNESS["qwen"], "QWEN_HOME", "~/.qwen", "$QWEN_CODE_PROJECT_DIR", shell_budget=23_000, has_hooks=True
    ),
    "gemini": Harness(None, "GEMINI_CLI_HOME", "~", ".gemini/tmp", shell_budget=38_000, has_hooks=True),
    "copilot": Harness(
        BY_HARNESS["copilot"], "COPILOT_HOME", "~/.copilot", "session-state", shell_budget=19_000, has_hooks=True
    ),
    "opencode": Harness(
        BY_HARNESS["opencode"], "XDG_CONFIG_HOME", "~/.config", "$OPENCODE_SESSION_DB", shell_budget=45_000
    ),
}
WITH_HOOKS = [name for name, harness in KNOWN.items() if harness.has_hooks]


def part(name: str, module: str) -> ModuleType:
    """A module of one harness's adapter. No other harness's is imported."""
    return __import__(f"roger_wilco.{name}.{module}", fromlist=["_"])  # importlib is slow to import
