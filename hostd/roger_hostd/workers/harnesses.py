"""How each harness is started as a worker, and what its screen shows when it is stuck. A row is all that one needs."""

import re
from dataclasses import dataclass, field

from roger_contract.wake_line import WAKE_LINE

TRUST = "It asks whether to trust its folder."
SIGN_IN = "It is not signed in."


@dataclass(frozen=True)
class Harness:
    program: str
    inherited: tuple[str, ...] = ()
    """What a session of it leaves in the environment, and would confuse another. `*` ends a prefix."""
    arguments: tuple[str, ...] = ()
    """The first arguments. Nothing in a row may weaken the harness's permissions."""
    options: tuple[str, ...] = ()
    """More of them, each added only if its `--help` lists it."""
    opening: tuple[str, ...] = ()
    """The last arguments, for a harness that runs no hook before its first prompt."""
    questions: dict[str, str] = field(default_factory=dict)
    """A pattern for each screen that stops it before it registers, with what to tell the asker."""
    signed_out: str | None = None
    """A pattern for the screen of one that registers, though it has no model to ask."""
    asks_for_trust: str | None = None
    """A pattern for the screen of one that registers, and only then asks whether to trust its folder."""

    def stuck_on(self, screen: str, *, has_registered: bool) -> str | None:
        """Return what to tell the asker, if this screen needs a person."""
        if has_registered:  # mail may be on the screen by now, and could quote any question
            signs = {SIGN_IN: self.signed_out, TRUST: self.asks_for_trust}
            return next((why for why, sign in signs.items() if sign and re.search(sign, screen, re.MULTILINE)), None)
        return next((why for sign, why in self.questions.items() if re.search(sign, screen, re.IGNORECASE)), None)


HARNESSES = {
    "pi": Harness(
        "pi",
        inherited=("PI_SESSION_*",),
        questions={"Trust project folder": TRUST},
        signed_out="^ *Warning: No models available",
    ),
    "claude": Harness(
        "claude",
        inherited=(
            *("CLAUDECODE", "CLAUDE_PID", "CLAUDE_JOB_DIR", "CLAUDE_PROJECT_DIR", "CLAUDE_ENV_FILE"),
            *("CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_*", "CLAUDE_CODE_CHILD_SESSION"),
            *("CLAUDE_CODE_MESSAGING_*", "CLAUDE_CODE_SSE_PORT"),
        ),
        questions={
            "trust this (folder|repository)|trust the files": TRUST,
            "Select login method": SIGN_IN,
            "use this API key": "It asks whether to use the API key in its environment.",
            "Choose the text style": "It has never run here, and asks how to set itself up.",
            "to confirm|to continue": "It asks a question.",
        },
    ),
    "opencode": Harness("opencode", inherited=("OPENCODE", "OPENCODE_PID", "OPENCODE_SESSION_*")),
    "codex": Harness(
        "codex",
        inherited=("CODEX_SESSION_ID", "CODEX_SANDBOX*"),
        arguments=("-c", "mcp_optional_startup_grace_ms=30000"),  # or its first turn may lack our tools
        options=("--no-daemon",),  # on the shared server, it would have neither its alias nor a process of its own
        opening=("--", WAKE_LINE),  # with no mail, our hook keeps this line from the model
        questions={
            "Trust this folder|Do you trust": TRUST,
            "Hooks need review": "It asks whether to trust its hooks.",
            "Sign in with ChatGPT": SIGN_IN,
            "enter (to )?(confirm|continue)": "It asks a question.",
        },
    ),
    "gemini": Harness(
        "gemini",
        inherited=(
            *("GEMINI_CLI", "GEMINI_CLI_NO_RELAUNCH", "GEMINI_CLI_IDE_*", "GEMINI_CLI_WORKTREE_HANDLED"),
            *("GEMINI_SESSION_ID", "GEMINI_PROJECT_DIR", "GEMINI_CWD", "GEMINI_PLANS_DIR"),
        ),
        questions={"Do you trust the files": TRUST, "How would you like to authenticate|Enter Gemini API Key": SIGN_IN},
        signed_out=r"^ *│ +(How would you like to authenticate for this project\?|Enter Gemini API Key) +│$",
    ),
    "copilot": Harness(
        "copilot",
        inherited=("COPILOT_CLI", "COPILOT_CLI_*", "COPILOT_LOADER_PID", "COPILOT_PROJECT_DIR", "COPILOT_HOOK_DIR"),
        questions={"Confirm folder trust": TRUST, "Please use /login": SIGN_IN},
        signed_out="^ ?Please use /login to sign in",
        asks_for_trust="^│ Confirm folder trust +│$",
    ),
    "qwen": Harness(
        "qwen",
        inherited=(
            *("QWEN_CODE", "QWEN_CODE_CLI", "QWEN_PROJECT_DIR", "QWEN_CODE_PROJECT_DIR", "QWEN_CODE_MESSAGING_*"),
            *("QWEN_CODE_AGENT_ID", "QWEN_CODE_PROMPT_ID", "QWEN_CODE_MODEL*", "QWEN_CODE_STARTUP_VERSION"),
            *("QWEN_CODE_LAUNCHER_PID", "QWEN_CODE_NO_RELAUNCH", "QWEN_CODE_MANAGED_NPM_*", "QWEN_CODE_PRIVATE_*"),
        ),
        questions={"Do you trust this folder": TRUST, "Connect a Provider": SIGN_IN},
        signed_out="^ *│ Connect a Provider +│$",
    ),
}
