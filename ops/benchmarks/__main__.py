import argparse
import os
import sys
import tempfile
from pathlib import Path

import uvloop

from benchmarks import heuristics, history, traffic
from roger_ops.local_fleet import COORDINATOR, LocalFleet

_PARTS = {"latency": traffic.latency, "throughput": traffic.throughput, "history": history.reads}
_NO_LIMIT = 10**9


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench")
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(_PARTS)}, heuristics. The default is all.")
    parts = parser.parse_args().parts or [*_PARTS, "heuristics"]
    if "heuristics" in parts:
        parts.remove("heuristics")
        heuristics.show()
    print(f"{os.cpu_count()} cores, Python {sys.version.split()[0]}, 1 KiB bodies, every fsync on", flush=True)
    # Beside the checkout, because /tmp may be in memory, where an fsync costs nothing.
    for part in parts:
        with (
            tempfile.TemporaryDirectory(prefix=".bench-", dir=".") as folder,
            LocalFleet(Path(folder).resolve(), policy={"sendsPerMinute": _NO_LIMIT, "undelivered": _NO_LIMIT}) as fleet,
        ):
            fleet.start(COORDINATOR)
            fleet.add_host("a")
            fleet.add_host("b")
            fleet.start("a", "b")
            uvloop.run(_PARTS[part](fleet))


main()
