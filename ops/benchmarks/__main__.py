import argparse
import sys
import time

import uvloop

from benchmarks import (
    backlog,
    commands,
    fleet,
    heuristics,
    latency,
    page,
    report,
    rest,
    results,
    throughput,
    transcript,
)
from benchmarks.figures import Figures
from benchmarks.sizes import SIZES

PARTS = {
    part.__name__.rpartition(".")[2]: part.measure
    for part in (latency, throughput, fleet, backlog, transcript, rest, commands)
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench", description="docs/performance.md has the method.")
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(PARTS)}, heuristics and page. The default is all.")
    parser.add_argument("--size", choices=SIZES, default="full")
    parser.add_argument("--results", default=results.PATH, help="Where each part's latest figures are kept, as JSON.")
    args = parser.parse_args()
    if unknown := set(args.parts) - {*PARTS, "heuristics", "page"}:
        parser.error(f"there is no part {min(unknown)}")
    if sys.platform != "linux":
        parser.error("the benchmarks read Linux's /proc")
    kept, targets = results.load(args.results), []
    print(results.machine(), end="\n\n")
    for part in args.parts or [*PARTS, *(["page"] if args.size == "full" else [])]:
        if part == "heuristics":
            heuristics.show()
        elif part == "page":
            page.rewrite(kept)
        else:
            figures, began = Figures(size=args.size, machine=results.machine()), time.monotonic()
            uvloop.run(PARTS[part](SIZES[args.size], figures))
            kept[part] = figures
            results.save(args.results, kept)
            targets += figures.targets
            print(f"{part}, in {time.monotonic() - began:.0f} s", *figures.versions, sep="; ", end="\n\n")
            print(*(report.table(*table) for table in figures.tables.items()), sep="\n", flush=True)
    if targets:
        print(report.targets(targets), end="")


main()
