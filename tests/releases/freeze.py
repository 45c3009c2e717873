"""`make freeze RELEASE=0.1`: write that release's folder afresh, from today's code."""

import asyncio
import json
import logging
import os
import re
import shutil
import sqlite3
import sys
import tempfile
import zipfile
from contextlib import chdir, closing
from pathlib import Path

from roger_contract import wire
from roger_coordinator.db import schema
from roger_ops import configs
from roger_ops.backups import saving
from roger_ops.postgres import cluster
from tests.releases import installs, mentions, reports, scene, surface
from tests.releases.release import FOLDER, HERE, MIGRATIONS, documented_file, fleet_at, has_paths
from tests.support.fleet import Fleet
from tests.support.postgres import Postgres

_BEGINNING = 1_750_000_000  # long ago, so that the tests show from the first day that they work on any date


def play(postgres, folder):
    """Leaves the fleet's own files in `folder`, with a backup and with what a later release must find there."""
    postgres.execute("CREATE DATABASE played")
    asyncio.run(schema.migrate(url := postgres.url("played"), "fleet"))
    config = {"namespace": "fleet", "listen": "127.0.0.1:7073", "stateDir": ".", "policy": scene.POLICY}
    configs.write(str(folder / "coordinator.json"), config)
    with closing(fleet_at(_BEGINNING, folder, postgres, "played")) as fleet:
        played = scene.Scene(fleet)
        (folder / "answers.jsonl").write_text("".join(json.dumps(answer) + "\n" for answer in played.answers()))
        with played.blocked_on_the_task():
            manifest = asyncio.run(saving.save(url, str(folder / "backup.zip")))
        facts = played.facts | {"time": fleet.clock(), "settings": {}}
        state_dirs = [host.state_dir for host in fleet.hosts.values()]
    for name, read in (("coordinator", configs.coordinator), ("a", configs.host)):
        facts["settings"][name] = json.loads(wire.encode(read(str(folder / f"{name}.json"))))
    _write(folder / "facts.json", facts)

    with zipfile.ZipFile(folder / "backup.zip") as backup:
        backup.extractall(folder / "backup")
    empty = {name for name, table in manifest.tables.items() if not table.rows}
    empty |= set.intersection(*map(_dump, state_dirs))
    assert not empty, f"scene.py must put rows in {empty}"


def operate(postgres, scratch, folder):
    """Leaves in `folder` what the operator's commands print, and what `roger install` writes."""
    postgres.execute("CREATE DATABASE operated"), postgres.execute("CREATE DATABASE spare")
    asyncio.run(schema.migrate(url := postgres.url("operated"), "fleet"))
    with closing(Fleet(scratch, url)) as fleet:
        _write(folder / "reports.json", reports.today(fleet, postgres.url("spare")))
    installs.lay_out(home := scratch / "user", installs.OWN)
    installs.install(home, "/opt/released")
    _write(folder / "home.json", {"before": installs.OWN, "after": installs.texts(home)})


def _write(path, value):
    path.write_text(json.dumps(value, indent=1) + "\n")


def _dump(state_dir):
    """Returns the tables that are empty."""
    with closing(sqlite3.connect(state_dir / "host.sqlite")) as db:
        [version] = db.execute("PRAGMA user_version").fetchone()
        (state_dir / "host.sql").write_text("\n".join([*db.iterdump(), f"PRAGMA user_version = {version};\n"]), "utf-8")
        tables = db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {name for [name] in tables if not db.execute(f"SELECT 1 FROM {name}").fetchall()}


def keep(folder, target):
    """All as text, and with no path of this machine."""
    lines = (f"{json.dumps(name)}: {json.dumps(promise)}" for name, promise in surface.today().items())
    texts = {"surface.json": "{\n" + ",\n".join(lines) + "\n}\n"}
    for pattern in ("*.json*", "*.state/host.sql", "*.state/journal/*", "transcripts/*", "backup/*.json", "backup/*/*"):
        for path in folder.glob(pattern):
            text = path.read_text("utf-8")
            texts[path.relative_to(folder)] = text.replace(str(folder), FOLDER) if has_paths(path) else text
    for local in (folder, surface.ROOT):
        assert not (naming := [name for name, text in texts.items() if str(local) in text]), f"{naming} name {local}"

    shutil.rmtree(target, ignore_errors=True)
    for part, source in MIGRATIONS.items():
        shutil.copytree(source, target / "migrations" / part)
    for name, text in texts.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        (target / name).write_text(text, "utf-8")


def freeze(target):
    with tempfile.TemporaryDirectory() as data, tempfile.TemporaryDirectory() as work:
        with cluster.running(data) as running, chdir(work):
            play(postgres := Postgres(running), Path(work).resolve())
            operate(postgres, Path(tempfile.mkdtemp(dir=work)), Path(work))
        keep(Path(work).resolve(), target)


def main(release):
    for name in [name for name in os.environ if name.startswith(("ROGER_WILCO_", "TMUX", "CMUX_"))]:
        del os.environ[name]
    os.environ["DBUS_SESSION_BUS_ADDRESS"] = "disabled:"  # or the scene would notify the real desktop
    freeze(HERE / release)
    documented_file(release).write_text("\n".join(mentions.documented(surface.today(), surface.ROOT)) + "\n")
    print(f"Wrote {HERE / release}")


if __name__ == "__main__":
    if len(sys.argv) != 2 or not re.fullmatch(r"\d+(\.\d+)+", sys.argv[1]):
        sys.exit("Name the release: make freeze RELEASE=0.2")
    logging.disable(logging.WARNING)  # the scene's outages are meant
    main(sys.argv[1])
