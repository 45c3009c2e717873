"""Decodes config files as people save them, and says where a host keeps its config and its socket.

Session commands import this on every run, so it needs only what they have loaded anyway.
"""

from __future__ import annotations

import json
import os

from roger_contract.errors import RogerError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

SOCKET_NAME = "hostd.sock"
ATTACHMENTS_FOLDER = "roger-attachments"  # a name that a harness can be told to trust, wherever the state folder is


def host_config_path(environ: Mapping[str, str]) -> str:
    return os.path.expanduser(environ.get("ROGER_WILCO_CONFIG") or "~/.config/roger-wilco/host.json")


def decode(raw: bytes, path: str) -> dict[str, Any]:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        keys = [key for key, _ in pairs]
        if repeated := next((key for key in keys if keys.count(key) > 1), None):
            raise RogerError("bad_config", f"{path} sets {repeated} twice. Remove one.")
        return dict(pairs)

    try:
        # Given bytes, `json` tells UTF-8, UTF-16 and UTF-32 apart, with or without a byte-order mark.
        values = json.loads(raw, object_pairs_hook=without_repeats)
    except UnicodeDecodeError as error:
        problem = f"is not UTF-8 or UTF-16: see byte {error.start}. Save it as UTF-8"
    except json.JSONDecodeError as error:
        problem = f"is not valid JSON: {error.msg}, at line {error.lineno}, column {error.colno}"
        if not error.doc.strip():
            problem = "is empty. It should hold a JSON object"
    except (RecursionError, ValueError):
        problem = "is not valid JSON: a value is too long, or nested too deeply"
    else:
        if isinstance(values, dict):
            return values
        problem = "should hold one JSON object, in braces"
    raise RogerError("bad_config", f"{path} {problem}.")


def check_owner(values: dict[str, Any], path: str, wanted: str) -> None:
    """Refuse a config of the wrong kind. `wanted` is "a host" or "the coordinator"."""
    if values.keys() & {"hostId", "credential", "coordinatorUrl"}:
        owner = "a host"
    else:
        owner = "the coordinator" if values.keys() & {"listen", "databaseUrl", "publicUrl", "policy"} else wanted
    if owner != wanted:
        raise RogerError("bad_config", f"{path} is {owner}'s config, and this command needs {wanted}'s.")
    if owner == "a host" and "notifyUrls" in values:
        why = "which can notify you while this host is off"
        raise RogerError("bad_config", f"{path}: move notifyUrls to the config of the coordinator, {why}.")


def resolve(value: str, config_path: str) -> str:
    """Make a config's path absolute. It is relative to the file, so that it means the same from every folder."""
    try:
        os.fsencode(value)
    except UnicodeEncodeError:
        problem = f"this locale cannot spell the path {value!a}. Use a UTF-8 locale, or another path"
        raise RogerError("bad_config", f"{config_path}: {problem}.") from None
    folder = os.path.dirname(os.path.realpath(os.path.expanduser(config_path)))
    return os.path.normpath(os.path.join(folder, os.path.expanduser(value.strip())))
