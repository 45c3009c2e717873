"""Puts the figures into docs/performance.md, each table after a comment with its title, and draws the chart."""

import re
import sys
from pathlib import Path

from benchmarks import chart, report
from benchmarks.checkouts import ROOT
from benchmarks.results import Results

PAGE = ROOT / "docs" / "performance.md"
_PLACE = re.compile(r"^<!-- bench: (.+) -->\n(?:.+\n)*", re.MULTILINE)  # up to the next empty line


def rewrite(results: Results, page: Path = PAGE) -> None:
    parts = results.values()
    blocks = {title: report.table(title, rows) for figures in parts for title, rows in figures.tables.items()}
    blocks["targets"] = report.targets([target for figures in parts for target in figures.targets])
    facts = [figures.machine for figures in parts] + [version for figures in parts for version in figures.versions]
    blocks["machine"] = "; ".join(dict.fromkeys(facts)) + ".\n"
    text = page.read_text()
    if missing := [title for title in _PLACE.findall(text) if title not in blocks]:
        sys.exit(f"Nothing has measured “{missing[0]}” yet. Run `make bench`.")
    page.write_text(_PLACE.sub(lambda place: f"<!-- bench: {place[1]} -->\n{blocks[place[1]]}", text))
    page.with_suffix(".svg").write_text(chart.draw(results))
    if small := [part for part, figures in results.items() if figures.size != "full"]:
        print(f"The page now has figures from less than a full run: {', '.join(small)}.", file=sys.stderr)
