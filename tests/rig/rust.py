"""Cargo for `adapters/rust`: the machine's own or else conda-forge's, and on Debian 12 that system's crates.

`python -m tests.rig.rust ARGUMENT...` prepares the crate's folder, and runs cargo there.
"""

import hashlib
import json
import os
import platform
import re
import shutil
import subprocess
import sys
import tomllib
from functools import cache
from pathlib import Path

from tests.rig import debian, programs

CRATE = Path(__file__).resolve().parents[2] / "adapters/rust"

_CONFIG = """\
# Written by tests/rig/rust.py: this checkout builds offline, from Debian's packages.
[source.crates-io]
replace-with = "debian"

[source.debian]
directory = {crates}

[env]
OPENSSL_STATIC = "1"
OPENSSL_LIB_DIR = {libraries}
OPENSSL_INCLUDE_DIR = {headers}
"""


def cargo(*arguments, **options):
    folder = toolchain()
    _prepare()
    environment = os.environ | {"PATH": f"{folder}{os.pathsep}{os.environ.get('PATH', os.defpath)}"}
    return subprocess.run([folder / "cargo", *arguments], cwd=CRATE, env=environment, **options)


@cache
def toolchain():
    """The folder of the real programs. rustup's stand-ins would not find them from a test's HOME."""
    if shutil.which("rustc"):
        root = subprocess.run(["rustc", "--print", "sysroot"], capture_output=True, text=True).stdout.strip()
        if root and all((Path(root) / "bin" / name).exists() for name in ("cargo", "cargo-clippy", "cargo-fmt")):
            return Path(root) / "bin"
    return programs.path("cargo").parent


@cache
def _prepare():
    system = platform.freedesktop_os_release() if shutil.which("apt-get") else {}
    if (system.get("ID"), system.get("VERSION_ID")) != ("debian", "12"):
        return  # Other releases have other versions of the crates, so cargo fetches them in its ordinary way.
    manifest = tomllib.loads((CRATE / "Cargo.toml").read_text())
    packages = [*(_package(*dependency) for dependency in manifest["dependencies"].items()), "libssl-dev"]
    root = debian.unpacked(f"crates-{hashlib.sha256(str(packages).encode()).hexdigest()[:8]}", packages, "librust-")
    # Debian keeps OpenSSL's headers in two folders, and its crate takes one.
    for header in root.glob("usr/include/*-linux-*/openssl/*.h"):
        if not (copy := root / "usr/include/openssl" / header.name).exists():
            shutil.copy(header, copy)
    places = {
        "crates": root / "usr/share/cargo/registry",
        "libraries": next(root.glob("usr/lib/*-linux-*")),
        "headers": root / "usr/include",
    }
    text = _CONFIG.format_map({name: json.dumps(str(place), ensure_ascii=False) for name, place in places.items()})
    config = CRATE / ".cargo/config.toml"
    if not (config.exists() and config.read_text() == text):
        config.parent.mkdir(exist_ok=True)
        config.write_text(text)
        (CRATE / "Cargo.lock").unlink(missing_ok=True)  # it names the versions of another source


def _package(crate, requirement):
    """Debian's name for whichever package has a compatible version, such as librust-serde-1+derive-dev."""
    requirement = {"version": requirement} if isinstance(requirement, str) else requirement
    series = re.match(r"0\.\d+|\d+", requirement["version"])[0]
    (feature,) = requirement.get("features", ["default"])
    return f"librust-{crate}-{series}+{feature}-dev".replace("_", "-")


if __name__ == "__main__":
    sys.exit(cargo(*sys.argv[1:]).returncode)
