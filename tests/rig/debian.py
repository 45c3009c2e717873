"""Debian's programs: the installed one, or else its package unpacked into `.tools/`, which starts no service."""

import fcntl
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.rig.programs import TOOLS

# The executable's place, and the packages that hold it and its less usual libraries.
PROGRAMS = {
    "nats-server": ("usr/sbin/nats-server", ["nats-server=2.10.27-*"]),
    "nginx": ("usr/sbin/nginx", ["nginx"]),
    "notify-send": ("usr/bin/notify-send", ["libnotify-bin", "libnotify4", "libgdk-pixbuf-2.0-0", "libglib2.0-0"]),
    "dbus-daemon": ("usr/bin/dbus-daemon", ["dbus-daemon", "libdbus-1-3", "libapparmor1", "libexpat1"]),
    "strace": ("usr/bin/strace", ["strace", "libunwind8"]),
    "systemd-analyze": (
        "usr/bin/systemd-analyze",
        ["systemd", "libsystemd-shared", "libapparmor1", "libip4tc2", "libkmod2", "libseccomp2"],
    ),
}
# Taken from this release, whatever is installed. Before 2.10, NATS cannot sync each write.
RELEASES = {"nats-server": "trixie"}


def command(name):
    """The words that run it."""
    place, packages = PROGRAMS[name]
    if os.path.exists(f"/{place}") and name not in RELEASES:
        return [f"/{place}"]
    folder = unpacked(name, packages)
    libraries = [
        str(path) for pattern in ("*-linux-*", "*-linux-*/systemd") for path in folder.glob(f"**/lib/{pattern}")
    ]
    units = os.pathsep.join(map(str, folder.glob("**/lib/systemd/system")))
    return ["env", f"LD_LIBRARY_PATH={os.pathsep.join(libraries)}", f"SYSTEMD_UNIT_PATH={units}:", str(folder / place)]


def unpacked(name, packages, with_dependencies=None):
    """The folder that holds their files, and those of their dependencies whose names begin with `with_dependencies`."""
    folder = TOOLS / f"debian-{name}"
    TOOLS.mkdir(exist_ok=True)
    with open(TOOLS / "debian.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            _unpack(packages, folder, RELEASES.get(name), with_dependencies)
    return folder


def _unpack(packages, folder, release, prefix):
    if not shutil.which("apt-get"):
        raise RuntimeError(f"This is not Debian. Install {packages[0]} with the system's own package manager.")
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        # Package lists of its own: a new machine has none, and the system's are root's.
        (Path(scratch) / "lists/partial").mkdir(parents=True)
        apt = ["apt-get", "-q", "-o", f"Dir::State::Lists={scratch}/lists", "-o", f"Dir::Cache={scratch}"]
        _run([*apt, "update"], scratch)
        if release:  # from the mirror that this machine already uses
            sites = _run([*apt, "indextargets", "--format", "$(REPO_URI)", "Label: Debian"], scratch).split()
            keys = "signed-by=/usr/share/keyrings/debian-archive-keyring.gpg"
            (Path(scratch) / "release.list").write_text(f"deb [{keys}] {sites[0]} {release} main\n")
            apt += ["-o", f"Dir::Etc::SourceList={scratch}/release.list", "-o", "Dir::Etc::SourceParts=-"]
            _run([*apt, "update"], scratch)
        if prefix:
            as_if_bare = ["-o", f"Dir::State::status={os.devnull}", "--simulate", "--no-install-recommends"]
            plan = _run([*apt, *as_if_bare, "install", *packages], scratch)
            # From the plan, since a name that was asked for may be one that another package provides.
            packages = [p for p in re.findall(r"(?m)^Inst (\S+)", plan) if p in packages or p.startswith(prefix)]
        _run([*apt, "download", *packages], scratch)
        for package in Path(scratch).glob("*.deb"):
            _run(["dpkg-deb", "--extract", str(package), "root"], scratch)
        (Path(scratch) / "root").rename(folder)


def _run(words, folder):
    done = subprocess.run(words, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{' '.join(words)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout
