"""Reading and writing config files. A flag overrides a variable, which overrides the file."""

import dataclasses
import json
import os
from typing import Any, TypeVar

from roger_contract import config, wire
from roger_contract.errors import RogerError
from roger_contract.settings import CoordinatorSettings, HostSettings
from roger_ops import atomic_files

S = TypeVar("S", CoordinatorSettings, HostSettings)

COORDINATOR_FILE, HOST_FILE = "coordinator.json", "host.json"
_PATHS = ("stateDir", "caFile", "certFile", "keyFile", "portLock")


def default_state_dir() -> str:
    """Return the default state folder. Root's is outside its home, which Postgres's user cannot enter."""
    if base := os.environ.get("XDG_STATE_HOME"):
        return os.path.join(base, "roger-wilco")
    home = os.path.expanduser("~")
    is_closed = os.geteuid() == 0 and home in ("/root", "/var/root", "/")  # the second is that of macOS
    return "/var/lib/roger-wilco" if is_closed else f"{home}/.local/state/roger-wilco"


def default_coordinator_path() -> str:
    """Return the path of the coordinator's config: beside the host's, which is where `roger up` puts it."""
    beside = os.path.join(os.path.dirname(config.host_config_path(os.environ)), COORDINATOR_FILE)
    return os.path.expanduser(os.environ.get("ROGER_WILCO_COORDINATOR_CONFIG") or beside)


def coordinator(path: str | None, **flags: str | None) -> CoordinatorSettings:
    """Load the coordinator's settings. With no config at all, the defaults will do."""
    chosen = path or default_coordinator_path()
    is_optional = not (path or os.environ.get("ROGER_WILCO_COORDINATOR_CONFIG") or os.path.exists(chosen))
    stored = {} if is_optional else read(chosen)
    return _settings(CoordinatorSettings, {"stateDir": default_state_dir()}, stored, chosen, flags)


def host(path: str | None, **flags: str | None) -> HostSettings:
    """Load a host's settings. Variables alone will do, as in a container."""
    chosen = path or config.host_config_path(os.environ)
    is_optional = not (path or os.path.exists(chosen)) and "ROGER_WILCO_CREDENTIAL" in os.environ
    settings = _settings(HostSettings, {}, {} if is_optional else read(chosen), chosen, flags)
    for profile in settings.spawn_profiles.values():
        profile.folder = config.resolve(profile.folder, chosen)
    return settings


def read(path: str) -> dict[str, Any]:
    try:
        with open(os.path.expanduser(path), "rb") as file:
            return config.decode(file.read(), path)
    except OSError as error:
        advice = "`roger up` makes both configs, and `roger join CODE` that of a further host."
        raise RogerError("bad_config", f"Cannot read the config {path}: {error.strerror}. {advice}") from None


def write(path: str, values: dict[str, Any]) -> None:
    _write(path, json.dumps(values, indent=2, ensure_ascii=False) + "\n")


def update(path: str, changes: dict[str, Any]) -> None:
    write(path, read(path) | changes)


def write_ca(config_path: str, pem: str) -> str:
    """Write the CA's certificate beside a host's config, named after it, and return the path."""
    _write(path := os.path.splitext(os.path.realpath(os.path.expanduser(config_path)))[0] + ".ca.pem", pem)
    return path


def _write(path: str, text: str) -> None:
    """Write a file atomically, readable by its owner alone."""
    path = os.path.realpath(os.path.expanduser(path))
    with atomic_files.errors_explained(path):
        os.makedirs(os.path.dirname(path), mode=0o700, exist_ok=True)
    with atomic_files.writing(path, 0o600) as file:
        file.write(text.encode())


def _settings(
    model: type[S], defaults: dict[str, Any], stored: dict[str, Any], path: str, flags: dict[str, str | None]
) -> S:
    config.check_owner(stored, path, "a host" if model is HostSettings else "the coordinator")
    values = defaults | {key: value for key, value in stored.items() if value is not None}
    sources = dict.fromkeys(values, path)
    for field in dataclasses.fields(model):
        key, variable = wire.key_of(field.name), f"ROGER_WILCO_{field.name.upper()}"
        if flag := flags.get(field.name):
            values[key], sources[key] = flag, "--" + field.name.replace("_", "-")
        elif os.environ.get(variable) and field.name not in ("policy", "spawn_profiles"):
            values[key], sources[key] = os.environ[variable], variable
    try:
        settings = wire.parse(model, values)
    except RogerError as error:
        source = sources.get((error.details or {}).get("field", ""), path)
        raise RogerError("bad_config", f"{source}: {error.message}") from None
    for field in dataclasses.fields(model):
        if (key := wire.key_of(field.name)) in _PATHS and (value := getattr(settings, field.name)):
            in_file = sources[key] == path
            setattr(settings, field.name, config.resolve(value, path if in_file else os.path.join(os.getcwd(), "-")))
    return settings
