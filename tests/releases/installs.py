"""A user's own settings, and the same after `roger install`, with the notes that it keeps for `uninstall`."""

import os
from unittest import mock

from roger_ops.install import harnesses
from roger_ops.install.plan import Plan

# Each has a form that taking our entries out would not bring back. Codex has no hooks.json.
OWN = {
    ".pi/agent/settings.json": '{\n  "theme": "dark",\n  "packages": [ ]\n}\n',
    ".claude/settings.json": '{\n\t"model": "opus",\n\t"hooks": { }\n}\n',
    ".claude.json": '{"mcpServers": {}}',
    ".codex/config.toml": '# Mine\nmodel = "gpt"',
}


def install(home, prefix):
    """As if Roger-Wilco were under `prefix`."""
    with (
        mock.patch.dict(os.environ, {"HOME": str(home)}, clear=True),
        mock.patch.object(harnesses, "OPENCODE_PLUGIN", f"{prefix}/lib/roger_wilco/opencode"),
        mock.patch.object(harnesses, "PI_PACKAGE", f"{prefix}/lib/roger_wilco/pi"),
    ):
        for harness in harnesses.HARNESSES.values():
            Plan(harness, harnesses.Setup([f"{prefix}/bin/roger"], None, approve=True)).apply()


def texts(home):
    return {str(path.relative_to(home)): path.read_text("utf-8") for path in sorted(home.rglob("*")) if path.is_file()}


def lay_out(home, files):
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text, "utf-8")
