"""`make soak`: rounds of every fault, until enough messages have passed through enough of them."""

import argparse
import secrets
import shutil
import sys
import tempfile
import time
from pathlib import Path

import uvloop

from tests.faults import checker
from tests.faults.ledger import Ledger
from tests.faults.run import KINDS, Run
from tests.faults.stage import Cast, staged

_LONGEST_FAULT = 12  # seconds: longer than a daemon waits for an answer


async def soak(folder, args):
    began, messages = time.monotonic(), 0
    kinds = [name for name in KINDS if args.only in name]
    async with staged(folder, Cast(rate=args.rate), args.seed) as stage:
        run, drained = Run(stage, longest=_LONGEST_FAULT), True
        while drained and (messages < args.messages or run.faults.total() < args.faults):
            drained = await run.round(kinds)
            messages = len(Ledger(folder).promised)
            print(f"{time.monotonic() - began:5.0f} s: {messages:,} messages, {run.faults.total()} faults", flush=True)
        await run.finish()


def judge(folder):
    ledger = Ledger(folder)
    for name, figure in checker.figures(ledger).items():
        print(f"{figure:>9,}  {name}")
    violations = checker.violations(ledger)
    for check in checker.PROPERTIES:
        found = violations.get(check.__name__, [])
        print(f"{f'{len(found):,} FAIL' if found else 'holds':>9}  {check.__name__.replace('_', ' ')}")
        for violation in found[:5]:
            print(f"{'':11}{violation[:600]}")
    return not violations


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults.soak", description=__doc__)
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**9))
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--faults", type=int, default=700)
    parser.add_argument("--rate", type=int, default=250, help="messages a second")
    parser.add_argument("--only", default="", metavar="WORDS", help="the kinds of fault that have these in their name")
    parser.add_argument("--check", type=Path, metavar="FOLDER", help="judge a recorded run, and make no new one")
    args = parser.parse_args()
    if args.check:
        return 0 if judge(args.check) else 1
    if not any(args.only in name for name in KINDS):
        parser.error(f"No fault is named so. They are: {'; '.join(KINDS)}")
    folder = Path(tempfile.mkdtemp(prefix="roger-soak-"))
    print(f"Seed {args.seed}. Recording in {folder}, which is kept if anything fails.", flush=True)
    uvloop.run(soak(folder, args))
    passed = judge(folder)
    print(f"Seed {args.seed} {'passed' if passed else 'FAILED'}.")
    if passed:
        shutil.rmtree(folder)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
