"""The chart: a bar for each median, and a line across the range of its rounds. It is SVG, for either theme."""

import statistics
from collections.abc import Iterator

from benchmarks import commands, latency, throughput
from benchmarks.figures import number
from benchmarks.results import Results

_PANELS = (
    ("latency", latency.TABLE, latency.MEDIAN, "From send to notification, ms. Shorter is better"),
    ("throughput", throughput.TABLE, throughput.RATE, "Messages a second. Longer is better"),
    ("commands", commands.TABLE, commands.TIME, "One command from start to exit, ms. Shorter is better"),
)
_WIDTH, _LABELS, _BARS, _ROW = 860, 340, 450, 22
_STYLE = """
    text { font: 13px system-ui, sans-serif; fill: #1f2328 } .title { font-weight: 600 }
    .page { fill: #fff } .ours { fill: #2f6fdd } .theirs { fill: #b4bcc6 } line { stroke: #1f2328 }
    @media (prefers-color-scheme: dark) {
        text { fill: #e6edf3 } .page { fill: #0d1117 } .theirs { fill: #57606a } line { stroke: #e6edf3 }
    }
"""


def draw(results: Results) -> str:
    shapes, top = [], 0
    for part, table, column, title in _PANELS:
        rows = {name.replace("`", ""): row[column] for name, row in results[part].tables[table].items()}
        shapes.append(f'<text class="title" x="12" y="{top + _ROW + 2}">{title}</text>')
        shapes += _bars(rows, top + _ROW + 12)
        top += (len(rows) + 2) * _ROW
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" viewBox="0 0 {_WIDTH} {top}">',
            f'<style>{_STYLE}</style><rect class="page" width="100%" height="100%"/>',
            *shapes,
            "</svg>\n",
        ]
    )


def _bars(rows: dict[str, list[float]], top: int) -> Iterator[str]:
    scale = _BARS / max(map(max, rows.values()))
    for index, (name, rounds) in enumerate(rows.items()):
        y, median = top + index * _ROW, statistics.median(rounds)
        least, most = (round(_LABELS + scale * pick(rounds), 1) for pick in (min, max))
        whose = "ours" if name.lower().startswith("roger") else "theirs"
        yield f'<text x="{_LABELS - 8}" y="{y + 12}" text-anchor="end">{name}</text>'
        yield f'<rect class="{whose}" x="{_LABELS}" y="{y}" width="{scale * median:.1f}" height="16" rx="2"/>'
        yield f'<line x1="{least}" x2="{most}" y1="{y + 8}" y2="{y + 8}"/>'
        yield f'<text x="{most + 6:.1f}" y="{y + 12}">{number(median)}</text>'
