"""Recognises the files in which Roger-Wilco keeps credentials and keys, wherever their user has put them."""

import os
import zipfile
from contextlib import suppress
from pathlib import PurePath

from roger_contract import config, limits
from roger_contract.errors import RogerError

_FOLDER_MARKS = ("hostd.lock", "coordinator.lock")  # of a daemon's state, and of the private Postgres
_BACKUP_MARK = b'"roger-wilco-backup-'  # how a manifest begins to name its format


def is_in_state_folder(path: PurePath) -> bool:
    return any(os.path.exists(folder / mark) for folder in path.parents for mark in _FOLDER_MARKS)


def holds_secrets(path: PurePath) -> bool:
    """Tell whether a plain file is a config with a credential, or a backup, which has the private CA's key."""
    return _is_secret_config(path) or _is_backup(path)


def _is_secret_config(path: PurePath) -> bool:
    with suppress(OSError, RogerError), open(path, "rb") as file:
        keys = config.decode(file.read(limits.MIB), str(path)).keys()
        is_coordinators = path.name == "coordinator.json" or "stateDir" in keys
        return keys >= {"hostId", "credential"} or (is_coordinators and bool(keys & {"databaseUrl", "notifyUrls"}))
    return False


def _is_backup(path: PurePath) -> bool:
    # zipfile has an error of another kind for each way in which a file can be no zip, or one that it cannot read.
    with suppress(Exception), zipfile.ZipFile(path) as archive, archive.open("manifest.json") as manifest:
        return _BACKUP_MARK in manifest.read(100)
    return False
