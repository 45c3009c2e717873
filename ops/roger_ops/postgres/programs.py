"""Finds Postgres's programs, in the major version that the data needs."""

import glob
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from roger_contract.errors import RogerError
from roger_ops.postgres import conda_forge
from roger_ops.postgres.account import Account

OLDEST = 14
OVERRIDE = "ROGER_WILCO_POSTGRES_BIN"
USUAL_PLACES = (
    "/usr/lib/postgresql/*/bin",  # Debian, Ubuntu
    "/usr/pgsql-*/bin",  # RHEL
    "/usr/lib/postgresql[0-9]*/bin",  # SUSE
    "/usr/libexec/postgresql[0-9]*",  # Alpine
    "/opt/homebrew/opt/postgresql*/bin",
    "/usr/local/opt/postgresql*/bin",  # Homebrew on Intel
    "/Applications/Postgres.app/Contents/Versions/*/bin",
    "/usr/local/pgsql/bin",  # Built from source
)


def find(major: int | None, account: Account, say: Callable[[str], None]) -> Path:
    """Return the folder of programs for data of version `major`, or for new data if that is None."""
    if major is not None and major < OLDEST:
        raise RogerError(
            "bad_config",
            f"The data is from Postgres {major}. Upgrade it to {OLDEST} or newer with pg_upgrade.",
        )
    choice = os.environ.get(OVERRIDE)
    if choice and choice != "conda-forge":
        return _chosen(Path(choice).expanduser().absolute(), major, account)
    if not choice:
        for folder in _installed():
            if _suits(_version(folder, account), major):
                return folder
    folder = conda_forge.provide(range(major, major + 1) if major else range(OLDEST, 100), say)
    if not _suits(_version(folder, account), major):
        raise RogerError(
            "bad_config",
            f"The user {account.name} cannot run the Postgres in {folder}. Set {conda_forge.CACHE} to a "
            f"folder that this user can reach, or delete {folder.parent} if it is damaged.",
        )
    return folder


def _chosen(folder: Path, major: int | None, account: Account) -> Path:
    found = _version(folder, account)
    if _suits(found, major):
        return folder
    if found is None:
        fault = f"has no postgres and initdb that the user {account.name} can run"
    elif major:
        fault = f"holds Postgres {found}, but the data was made by Postgres {major} and needs that version"
    else:
        fault = f"holds Postgres {found}, but {OLDEST} or newer is needed"
    raise RogerError("bad_config", f"{OVERRIDE} names {folder}, which {fault}. Correct it or unset it.")


def _installed() -> Iterator[Path]:
    """List the folders that may hold a server: those on the PATH, then the usual places, newest first."""
    usual = [place for pattern in USUAL_PLACES for place in glob.glob(pattern)]
    usual.sort(key=lambda place: [int(number) for number in re.findall(r"\d+", place)][-1:], reverse=True)
    for place in [*filter(os.path.isabs, os.get_exec_path()), *usual]:
        server = os.path.join(place, "postgres")
        if os.path.isfile(server):
            # A folder of links may have only some of the programs, or mix versions.
            yield Path(server).resolve().parent


def _version(folder: Path, account: Account) -> int | None:
    """Return the major version in `folder`, if it has a whole server that the account can run."""
    if not os.access(folder / "initdb", os.X_OK):
        return None
    try:
        _, output = account.run([folder / "postgres", "--version"])
    except OSError:
        return None
    match = re.search(r"\(PostgreSQL\) (\d+)", output)
    return int(match[1]) if match else None


def _suits(found: int | None, major: int | None) -> bool:
    return found is not None and found >= OLDEST and major in (None, found)
