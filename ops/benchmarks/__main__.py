import argparse
import sys
import time
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from functools import partial
from typing import Any

import uvloop

from benchmarks import (
    attachments,
    backlog,
    checkouts,
    commands,
    fleet,
    harnesses,
    heuristics,
    latency,
    page,
    queues,
    replicas,
    report,
    rest,
    results,
    search,
    throughput,
    transcript,
)
from benchmarks.figures import Figures
from benchmarks.sizes import SIZES, Size

_MODULES = (
    latency,
    throughput,
    queues,
    fleet,
    replicas,
    search,
    backlog,
    transcript,
    attachments,
    rest,
    commands,
    harnesses,
)
PARTS = {part.__name__.rpartition(".")[2]: part.measure for part in _MODULES}
_COMPARING = {"latency": latency.measure, "throughput": throughput.measure}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench", description="docs/performance.md has the method.")
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(PARTS)}, heuristics and page. The default is all.")
    parser.add_argument("--size", choices=SIZES, default="full")
    parser.add_argument("--beside", metavar="COMMIT", help="Also measure this commit's latency and throughput.")
    parser.add_argument("--results", default=results.PATH, help="Where each part's latest figures are kept, as JSON.")
    args = parser.parse_args()
    if unknown := set(args.parts) - {*PARTS, "heuristics", "page"}:
        parser.error(f"there is no part {min(unknown)}")
    if sys.platform != "linux":
        parser.error("the benchmarks read Linux's /proc")
    with checkouts.installed(args.beside) if args.beside else nullcontext() as beside:
        comparing = {name: partial(measure, beside=beside) for name, measure in _COMPARING.items()}
        _run(args, PARTS | comparing)


def _run(args: argparse.Namespace, parts: dict[str, Callable[[Size, Figures], Coroutine[Any, Any, None]]]) -> None:
    kept, targets = results.load(args.results), []
    print(results.machine(), end="\n\n")
    for part in args.parts or [*PARTS, *(["page"] if args.size == "full" else [])]:
        if part == "heuristics":
            heuristics.show()
        elif part == "page":
            page.rewrite(kept)
        else:
            figures, began = Figures(size=args.size, machine=results.machine()), time.monotonic()
            uvloop.run(parts[part](SIZES[args.size], figures))
            kept[part] = figures
            results.save(args.results, kept)
            targets += figures.targets
            print(f"{part}, in {time.monotonic() - began:.0f} s", *figures.versions, sep="; ", end="\n\n")
            print(*(report.table(*table) for table in figures.tables.items()), sep="\n", flush=True)
    if targets:
        print(report.targets(targets), end="")


main()
