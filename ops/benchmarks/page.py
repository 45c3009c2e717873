"""Puts the figures into the manual, each block after a comment with its title, and draws the chart."""

import re
import sys
from pathlib import Path

from benchmarks import chart, headline, report
from benchmarks.checkouts import ROOT
from benchmarks.results import Results

PAGES, CHART = ("docs/performance.md", "README.md"), "docs/performance.svg"
_PLACE = re.compile(r"^<!-- bench: (.+) -->\n(?:.+\n)*", re.MULTILINE)  # up to the next empty line


def rewrite(results: Results, root: Path = ROOT) -> None:
    parts = results.values()
    blocks = {title: report.table(title, rows) for figures in parts for title, rows in figures.tables.items()}
    blocks["targets"] = report.targets([target for figures in parts for target in figures.targets])
    facts = [figures.machine for figures in parts] + [version for figures in parts for version in figures.versions]
    blocks["machine"] = "; ".join(dict.fromkeys(facts)) + ".\n"
    texts = {root / page: (root / page).read_text() for page in PAGES}
    if missing := [title for title in _PLACE.findall("".join(texts.values())) if title not in {*blocks, "headline"}]:
        sys.exit(f"Nothing has measured “{missing[0]}” yet. Run `make bench`.")
    blocks["headline"] = headline.write(results)
    for page, text in texts.items():
        page.write_text(_PLACE.sub(lambda place: f"<!-- bench: {place[1]} -->\n{blocks[place[1]]}", text))
    (root / CHART).write_text(chart.draw(results))
    if small := [part for part, figures in results.items() if figures.size != "full"]:
        print(f"The page now has figures from less than a full run: {', '.join(small)}.", file=sys.stderr)
