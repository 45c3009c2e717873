"""Decides what a service runs, as whom and where: all that a unit or a plist is written from."""

import dataclasses
import os
import pwd
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from roger_contract import config
from roger_contract.errors import RogerError
from roger_contract.settings import CoordinatorSettings, HostSettings
from roger_ops import configs, logs
from roger_ops.postgres import conda_forge, programs
from roger_wilco.nostr import extra

MARKER = "Written by `roger service install`, which replaces this file."
ROLES = {
    "up": "coordinator and host daemon",
    "coordinator": "coordinator",
    "hostd": "host daemon",
    "nostr": "Nostr bridge",
}
_ON_A_HOST = ("hostd", "nostr")  # these read a host's config

# A service starts with a bare environment. Proxy variables are left out: they may hold a password.
_INHERITED_VARIABLES = (programs.OVERRIDE, logs.LEVEL, "SSL_CERT_FILE", "XDG_STATE_HOME", "LANG")


@dataclass(frozen=True)
class Plan:
    role: str
    name: str
    system: bool
    account: pwd.struct_passwd
    command: list[str]
    environment: dict[str, str]
    state_dir: str
    cache_dir: str | None  # set if it runs a private Postgres

    @property
    def has_daemon(self) -> bool:
        return self.role in ("up", "hostd")


def name_of(role: str, instance: str | None) -> str:
    if instance is not None and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,39}", instance):
        raise RogerError("validation_failed", "--name should be at most 40 letters, digits, - and _.")
    return f"roger-{role}" + (f"-{instance}" if instance else "")


def default_path(role: str) -> str:
    return config.host_config_path(os.environ) if role in _ON_A_HOST else configs.default_coordinator_path()


def role_of(path: str | None) -> str:
    """Return the role that a config is for, or with none, that this machine is set up for."""
    if path and "hostId" in configs.read(path):
        return "hostd"
    coordinator = os.path.realpath(os.path.expanduser(path or default_path("coordinator")))
    beside = os.path.join(os.path.dirname(coordinator), configs.HOST_FILE)
    if os.path.exists(coordinator) and os.path.exists(beside) and configs.read(coordinator).get("stateDir") == ".":
        return "up"
    found = ["coordinator"] if path else [r for r in ("coordinator", "hostd") if os.path.exists(default_path(r))]
    if not found:
        raise RogerError("bad_config", "There is no config yet. Run `roger up --service` or `roger join`, or pass one.")
    if len(found) > 1:
        raise RogerError("validation_failed", "There are two configs here. Name the role: coordinator or hostd.")
    return found[0]


def make(role: str, path: str | None, *, system: bool, instance: str | None = None) -> Plan:
    path = os.path.realpath(os.path.expanduser(path or default_path(role)))
    configs.read(path)  # a service must not fall back on defaults
    _refuse_overrides(path)
    if role == "nostr":
        extra.require()
    account = _account(os.stat(path).st_uid if system else os.geteuid())
    if role == "up" and os.path.basename(path) != configs.COORDINATOR_FILE:
        raise RogerError("bad_config", f"For `up`, --config names the {configs.COORDINATOR_FILE} in its folder.")
    with _as_seen_by(account):
        settings = configs.host(path) if role in _ON_A_HOST else configs.coordinator(path)
        is_private = isinstance(settings, CoordinatorSettings) and not settings.database_url
        cache = _cache(account) if is_private else None
        environment = {name: os.environ[name] for name in _INHERITED_VARIABLES if os.environ.get(name)}
        environment |= {"HOME": os.path.expanduser("~"), "PATH": _search_path()}
    if cache:
        environment[conda_forge.CACHE] = cache
    program = ["nostr", "run"] if role == "nostr" else [role]
    arguments = {"up": ["--dir", os.path.dirname(path)], "nostr": ["--config", path]}.get(role, [path])
    command = [sys.executable, "-P", "-m", "roger_ops", *program, "--json", *arguments]  # so all of its log is JSON
    for text in (*command, *environment.values(), settings.state_dir):
        if not text.isprintable():
            raise RogerError("bad_config", f"A service cannot use {text!a}, which is not printable. Rename it.")
    return Plan(role, name_of(role, instance), system, account, command, environment, settings.state_dir, cache)


def _refuse_overrides(path: str) -> None:
    """Refuse settings given by variables, or the service would quietly use another database than this shell."""
    for field in (*dataclasses.fields(CoordinatorSettings), *dataclasses.fields(HostSettings)):
        if os.environ.get(variable := f"ROGER_WILCO_{field.name.upper()}"):
            raise RogerError("bad_config", f"A service would not see {variable}. Move it into {path}, and unset it.")


def _account(uid: int) -> pwd.struct_passwd:
    try:
        return pwd.getpwuid(uid)
    except KeyError:
        raise RogerError("bad_config", f"No account has the user ID {uid}. Give the config another owner.") from None


@contextmanager
def _as_seen_by(account: pwd.struct_passwd) -> Iterator[None]:
    """Make `~` and the default folders the account's for a while. Under sudo they would be root's."""
    before = dict(os.environ)
    if account.pw_uid != os.geteuid():
        os.environ["HOME"] = account.pw_dir
        os.environ.pop("XDG_STATE_HOME", None)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)


def _cache(account: pwd.struct_passwd) -> str:
    if account.pw_uid == os.geteuid() or os.environ.get(conda_forge.CACHE):
        return str(conda_forge.cache_folder())
    return os.path.join(account.pw_dir, ".cache", "roger-wilco")


def _search_path() -> str:
    """Return this shell's PATH, so that the service finds the same Postgres, tmux and notifyCommand."""
    return os.pathsep.join(dict.fromkeys(filter(os.path.isabs, os.get_exec_path())))
