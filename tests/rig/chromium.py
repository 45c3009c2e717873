"""The system's Chromium, which on Debian is installed on first use."""

import os
import shutil
import subprocess

# Or it keeps calling its maker's servers.
FLAGS = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-gpu"]


def path():
    if not _find():
        if not shutil.which("apt-get") or os.geteuid() != 0:
            raise RuntimeError("These tests need Chromium on the PATH. On Debian: sudo apt-get install chromium")
        apt = ["apt-get", "-q", "-y", "-o", "DPkg::Lock::Timeout=300"]
        for words in (["update"], ["install", "--no-install-recommends", "chromium", "fonts-dejavu-core"]):
            environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
            subprocess.run([*apt, *words], env=environment, stdin=subprocess.DEVNULL, check=True)
    return _find()


def _find():
    return shutil.which("chromium") or shutil.which("chromium-browser")


if __name__ == "__main__":
    print(path())
