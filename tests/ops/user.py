"""A user with a HOME of their own, who runs the command."""

import json
import stat
import sys
import tomllib

from roger_ops import main
from roger_ops.install import json_text
from tests.support.fleet import ROGER

PI = ".pi/agent/settings.json"
CLAUDE, CLAUDE_STATE = ".claude/settings.json", ".claude.json"
CODEX, CODEX_HOOKS = ".codex/config.toml", ".codex/hooks.json"
ALL = ("pi", "claude", "codex")


class User:
    def __init__(self, home, monkeypatch, capsys):
        self.home, self._monkeypatch, self._capsys = home, monkeypatch, capsys
        self.program = ROGER

    def run(self, *arguments, status=0):
        """Run a command in this process, check its exit status, and return all that it printed."""
        self._monkeypatch.setattr(sys, "argv", [str(self.program), *map(str, arguments)])
        returned = main.run(sys.argv[1:])
        printed = "".join(self._capsys.readouterr())
        assert returned == status, printed
        return printed

    def json(self, *arguments, status=0):
        return json.loads(self.run(*arguments, "--json", status=status))

    def write(self, name, content):
        path = self.home / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            content = json.dumps(content, indent=2) + "\n"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def text(self, name):
        return (self.home / name).read_bytes().decode("utf-8-sig")

    def values(self, name):
        return (tomllib.loads if name.endswith(".toml") else json_text.parse)(self.text(name))

    def snapshot(self):
        return {
            str(path.relative_to(self.home)): (
                stat.filemode(path.lstat().st_mode),
                path.is_file() and path.read_bytes(),
            )
            for path in self.home.rglob("*")
        }
