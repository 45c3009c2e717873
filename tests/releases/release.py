"""What a release left on disk, laid out for today's code to open."""

import asyncio
import json
import shutil
import sqlite3
import time
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import asyncpg

from roger_ops import configs
from tests.support.fleet import Fleet, Host

HERE = Path(__file__).parent
RELEASES = sorted(path.parent for path in HERE.glob("*/surface.json"))
MIGRATIONS = {part: next((HERE.parents[1] / part).glob("*/**/migrations")) for part in ("coordinator", "hostd")}
FOLDER = "/FOLDER"  # stands for wherever the fleet's files are


def documented_file(release):
    """The file that lists, one a line, the names of that release's surface which its user docs showed."""
    return HERE / "documented" / f"{release}.txt"


def has_paths(file):
    return file.suffix == ".json" or file.name == "host.sql"


def fleet_at(moment, folder, postgres, database):
    """A coordinator with the folder's policy. For it and for its hosts, the time goes on from `moment`."""
    offset = moment - time.time()
    postgres.execute(
        "CREATE OR REPLACE FUNCTION clock() RETURNS timestamptz LANGUAGE sql STABLE"
        f" AS $$SELECT statement_timestamp() + interval '{offset} seconds'$$",
        database,
    )
    policy = configs.coordinator(str(folder / "coordinator.json")).policy
    fleet = Fleet(folder, postgres.url(database), **asdict(policy))
    fleet.offset = offset
    return fleet


class OldHost(Host):
    """It is enrolled already, and has a config and a state folder."""

    def __init__(self, fleet, name):
        self.fleet, self.name, self.config, self._service = fleet, name, fleet.folder / f"{name}.json", None
        configs.write(str(self.config), configs.read(str(self.config)) | {"coordinatorUrl": fleet.url})
        settings = configs.host(str(self.config))
        self.credential, self.state_dir = settings.credential, Path(settings.state_dir)
        fleet.hosts[name] = self


class Release:
    def __init__(self, source, folder):
        self.folder = folder
        shutil.copytree(source, folder, dirs_exist_ok=True)
        for path in filter(has_paths, folder.rglob("*")):
            path.write_text(path.read_text("utf-8").replace(FOLDER, str(folder)), "utf-8")
        for dump in folder.glob("*.state/host.sql"):
            with closing(sqlite3.connect(dump.with_name("host.sqlite"))) as db:
                db.executescript(dump.read_text("utf-8"))
        self.facts = json.loads((folder / "facts.json").read_bytes())
        self.answers = [json.loads(line) for line in (folder / "answers.jsonl").read_bytes().splitlines()]

    def load(self, url):
        """The database as it stood. Neither today's migrations nor `roger restore` has a hand in this."""

        async def load():
            db, manifest = await asyncpg.connect(url), json.loads((self.folder / "backup/manifest.json").read_bytes())
            await db.execute("BEGIN; CREATE TABLE migrations (number integer PRIMARY KEY)")
            for script in sorted(self.folder.glob("migrations/coordinator/*")):
                await db.execute(script.read_text("utf-8"))
            await db.execute("SET LOCAL session_replication_role = replica")  # tables load in any order
            for name, table in manifest["tables"].items():
                await db.copy_to_table(name, columns=table["columns"], source=self.folder / "backup/tables" / name)
            for name, value in manifest["sequences"].items():
                await db.execute("SELECT setval($1::text, $2)", name, value)
            await db.execute("COMMIT")
            await db.close()

        asyncio.run(load())

    def archive(self):
        return shutil.make_archive(self.folder / "backup", "zip", self.folder / "backup")

    def start(self, postgres, database):
        """Its daemons are not running yet."""
        fleet = fleet_at(self.facts["time"], self.folder, postgres, database)
        for name in "ab":
            OldHost(fleet, name)
        return fleet
