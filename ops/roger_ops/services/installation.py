"""Puts a service in place, and takes it out again. Data and configs are never touched."""

import glob
import os
import subprocess
import sys

from roger_contract.errors import RogerError
from roger_ops import atomic_files
from roger_ops.services.launchd import Launchd
from roger_ops.services.plan import MARKER, Plan
from roger_ops.services.systemd import Systemd

FOLDER = "ROGER_WILCO_SERVICE_DIR"
Init = Systemd | Launchd


def init_system(name: str | None, *, system: bool) -> Init:
    is_launchd = name == "launchd" if name else sys.platform == "darwin"
    return Launchd(system=system) if is_launchd else Systemd(system=system)


def path_of(init: Init, name: str) -> str:
    return os.path.abspath(os.path.join(os.environ.get(FOLDER) or init.folder, name + init.suffix))


def install(init: Init, plan: Plan) -> str:
    """Write it, enable it, and start it or start it again. Returns the file's path."""
    path = path_of(init, plan.name)
    _refuse_foreign(path)
    init.check()
    # A confined service cannot make these itself. Root's must let in the user that Postgres runs as.
    _make_folder(plan, plan.state_dir, 0o066 if plan.account.pw_uid == 0 and plan.cache_dir else 0o077)
    if plan.cache_dir and plan.system:
        _make_folder(plan, plan.cache_dir, 0o022)
    with atomic_files.writing(path, 0o644) as file:
        file.write(init.text(plan).encode())
    init.start(plan.name, path)
    return path


def uninstall(init: Init, name: str) -> str:
    path = path_of(init, name)
    _refuse_foreign(path)
    init.check()
    init.disable(name)
    os.unlink(path)
    init.reload()
    return path


def stop_up_service(folder: str) -> str | None:
    """Stop the service that runs `roger up` in a folder, and return its name. It stays installed."""
    is_root = os.geteuid() == 0
    for init in (init_system(None, system=system) for system in (is_root, not is_root)):
        place, pattern = os.path.split(path_of(init, "roger-up*"))
        for name in sorted(glob.glob(pattern, root_dir=place)):
            with open(os.path.join(place, name), errors="replace") as file:
                text = file.read()
            if MARKER in text and init.last_argument(folder) in text:
                init.stop(service := name.removesuffix(init.suffix))
                return service
    return None


def _refuse_foreign(path: str) -> None:
    if os.path.exists(path):
        with open(path, "rb") as file:
            if MARKER.encode() not in file.read():
                advice = "Move it away, or choose another --name."
                raise RogerError("bad_config", f"{path} is not from `roger service`, and was left alone. {advice}")


def _make_folder(plan: Plan, path: str, umask: int) -> None:
    """Make a folder as the service's own user, so that root follows no link of theirs."""
    account, is_other = plan.account, plan.account.pw_uid != os.geteuid()
    # macOS lists more groups for an administrator than the 16 that a process may be given.
    groups = os.getgrouplist(account.pw_name, account.pw_gid)[: os.sysconf("SC_NGROUPS_MAX")]
    done = subprocess.run(
        ["/bin/mkdir", "-p", path],
        capture_output=True,
        umask=umask,
        cwd="/",
        user=account.pw_uid if is_other else None,
        group=account.pw_gid if is_other else None,
        extra_groups=groups if is_other else None,
    )
    if done.returncode:
        raise RogerError("bad_config", f"{account.pw_name} cannot make {path}. Make it, and give it to that user.")
