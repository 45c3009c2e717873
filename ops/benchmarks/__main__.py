import argparse
import time

import uvloop

from benchmarks import backlog, commands, fleet, heuristics, latency, report, rest, throughput, transcript
from benchmarks.figures import Figures
from benchmarks.sizes import SIZES

PARTS = {
    "latency": latency.measure,
    "throughput": throughput.measure,
    "fleet": fleet.measure,
    "backlog": backlog.measure,
    "transcript": transcript.measure,
    "rest": rest.measure,
    "commands": commands.measure,
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="make bench")
    parser.add_argument("parts", nargs="*", help=f"Any of {', '.join(PARTS)}, heuristics. The default is all.")
    parser.add_argument("--size", choices=SIZES, default="full")
    args = parser.parse_args()
    for part in args.parts or PARTS:
        if part == "heuristics":
            heuristics.show()
            continue
        figures, began = Figures(), time.monotonic()
        uvloop.run(PARTS[part](SIZES[args.size], figures))
        print(f"## {part}, in {time.monotonic() - began:.0f} s\n")
        print(*(report.table(*table) for table in figures.tables.items()), report.targets(figures.targets), sep="\n")


main()
