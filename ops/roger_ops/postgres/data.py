"""Creates the data folder, which exists whole or not at all."""

import shutil
import tempfile
from pathlib import Path

from roger_contract.errors import RogerError
from roger_hostd.machine import disk
from roger_ops.postgres import failures
from roger_ops.postgres.folder import Folder

ROLE = "roger"
_UNFINISHED_PREFIX = "draft-"


def major_version(folder: Folder) -> int | None:
    """Return the version of Postgres that made the data, or None if there is no data yet."""
    if not folder.data.exists():
        return None
    try:
        return int((folder.data / "PG_VERSION").read_text())
    except (FileNotFoundError, ValueError):
        raise RogerError(
            "bad_config",
            f"{folder.data} is damaged: its PG_VERSION file is missing or holds no version. "
            "Restore it from a backup, or move it away to start with an empty database.",
        ) from None


def create(folder: Folder, programs: Path) -> None:
    """Run initdb aside, and give the result its name once it is on disk."""
    # Each attempt has a new name, since a killed owner's initdb may still be writing to the last one.
    unfinished = Path(tempfile.mkdtemp(prefix=_UNFINISHED_PREFIX, dir=folder.path))
    try:
        folder.give_to_postgres(unfinished)
        access = [f"--username={ROLE}", "--auth-local=trust", "--auth-host=reject"]
        contents = ["--encoding=UTF8", "--locale=C", "--data-checksums"]
        done, output = folder.account.run(
            [programs / "initdb", "-D", folder.reachable_path() / unfinished.name, *access, *contents],
            keep=[folder.descriptor],
        )
        if not done:
            what = f"Postgres could not create a cluster in {folder.path}"
            raise failures.of_program(what, output, folder.path, "Mend what it reports, or set databaseUrl.")
        unfinished.rename(folder.data)
        disk.sync(folder.descriptor)  # On macOS, this also gets initdb's files past the drive's cache.
    finally:
        shutil.rmtree(unfinished, ignore_errors=True)


def remove_unfinished(folder: Folder) -> None:
    for unfinished in folder.path.glob(f"{_UNFINISHED_PREFIX}*"):
        shutil.rmtree(unfinished, ignore_errors=True)
