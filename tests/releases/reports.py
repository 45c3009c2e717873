"""What the operator's commands print with `--json`. No schema states that, so each is run, and its fields are noted."""

import io
import json
import os
from contextlib import redirect_stdout
from unittest import mock

from roger_ops import configs
from roger_ops.main import dispatch


def today(fleet, spare_url):
    """For each command and field, the field's type. `spare_url` is an empty database."""
    (home := fleet.folder / "operator").mkdir()
    settings = {"listen": fleet.settings.listen, "stateDir": ".", "databaseUrl": fleet.database_url}
    configs.write(str(home / ".config/roger-wilco/coordinator.json"), settings)
    configs.write(secured := str(home / "tls.json"), settings | {"tls": "private", "publicUrl": "https://roger.test"})
    added, joined, backup = (str(home / name) for name in ("added.json", "joined.json", "backup.zip"))
    found = {}

    def run(command, *arguments):
        with redirect_stdout(io.TextIOWrapper(io.BytesIO())) as output:
            dispatch([*command.split(), *arguments, "--json"])
        found.update(_fields(f"{command}:", report := json.loads(output.buffer.getvalue())))
        return report

    with mock.patch.dict(os.environ, {"HOME": str(home), "PATH": ""}, clear=True):
        run("host add", "printed")
        run("host add --write", added, "added")
        run("join", run("host invite", "joined")["code"], "--config", joined)
        run("host rotate", "added")
        run("host rotate --write", added, "added")
        run("host rotate --print", "added")
        run("host revoke", "printed")
        run("host invite", "awaited")
        run("host list")
        run("host ca", "--config", secured)
        for action in ("add", "rotate", "revoke"):
            run(f"token {action}", "script")
        run("token list")
        run("host confirm", "--all")
        run("token confirm", "--all")
        run("backup", backup)
        run("restore", backup, "--database-url", spare_url)
        run("service print", "hostd", "--config", added)
        run("doctor", "--config", added)
        run("install --dry-run", "codex")
        run("install", "codex", "mcp")
        run("uninstall")
    return dict(sorted(found.items()))


def _fields(name, value):
    """A null is left out, since it means absent."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _fields(f"{name} {key}", inner)
    elif isinstance(value, list):
        yield name, "list"
        for inner in value:
            yield from _fields(f"{name}[]", inner)
    elif value is not None:
        yield name, "number" if type(value) in (int, float) else type(value).__name__
