"""The data folder, which exists whole or not at all."""

import os
import shutil
import tempfile
from pathlib import Path

from roger_contract.errors import RogerError
from roger_ops.postgres import failures
from roger_ops.postgres.folder import Folder

ROLE = "roger"
_DRAFT = "draft-"


def major_version(folder: Folder) -> int | None:
    """The version of Postgres that made the data, or None if there is no data yet."""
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
    # Each draft has a new name, since a killed owner's initdb may still be writing to the last one.
    draft = Path(tempfile.mkdtemp(prefix=_DRAFT, dir=folder.path))
    try:
        folder.hand_over(draft)
        access = [f"--username={ROLE}", "--auth-local=trust", "--auth-host=reject"]
        contents = ["--encoding=UTF8", "--locale=C", "--data-checksums"]
        done, output = folder.account.run(
            [programs / "initdb", "-D", folder.route() / draft.name, *access, *contents],
            keep=[folder.descriptor],
        )
        if not done:
            what = f"Postgres could not create a cluster in {folder.path}"
            raise failures.of_program(what, output, folder.path, "Mend what it reports, or set databaseUrl.")
        draft.rename(folder.data)
        os.fsync(folder.descriptor)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def discard_drafts(folder: Folder) -> None:
    for draft in folder.path.glob(f"{_DRAFT}*"):
        shutil.rmtree(draft, ignore_errors=True)
