"""Each part's latest figures, with every round's value, in one JSON file."""

import os
import platform
from pathlib import Path

import psutil
from pydantic import TypeAdapter

from benchmarks.checkouts import ROOT
from benchmarks.figures import Figures

PATH = ROOT / "bench-results.json"
Results = dict[str, Figures]
_JSON = TypeAdapter(Results)


def load(path: str | Path) -> Results:
    return _JSON.validate_json(Path(path).read_bytes()) if os.path.exists(path) else {}


def save(path: str | Path, results: Results) -> None:
    Path(path).write_bytes(_JSON.dump_json(results, indent=1))


def machine() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    mounts = [mount for mount in psutil.disk_partitions(all=True) if ROOT.is_relative_to(mount.mountpoint)]
    disk = max(reversed(mounts), key=lambda mount: len(mount.mountpoint)).fstype
    memory = psutil.virtual_memory().total / 2**30
    return f"{os.cpu_count()} cores of {model}, {memory:.0f} GiB, {disk}, Python {platform.python_version()}"
