"""The few figures that the README repeats."""

from benchmarks import arrivals, latency, throughput
from benchmarks.checkouts import THIS
from benchmarks.figures import number
from benchmarks.results import Results


def write(results: Results) -> str:
    lone = results["latency"].median(latency.TABLE, f"{THIS.name}, a task, back to back", latency.MEDIAN)
    rate = results["throughput"].median(throughput.TABLE, f"{THIS.name}, {throughput.DELIVERED}", throughput.RATE)
    harnesses = results["harnesses"]
    rows = [row for row in harnesses.tables[arrivals.TABLE] if row.endswith(arrivals.WITH_US)]
    times = (
        f"{row.removesuffix(arrivals.WITH_US)} {number(harnesses.median(arrivals.TABLE, row, arrivals.SENT))}"
        for row in rows
    )
    return (
        f"- With 1 KiB tasks and every fsync on, the median from `send` to a notification on another host is"
        f" {number(lone)} ms,\n  and {number(rate)} tasks a second reach `delivered`.\n"
        f"- From `roger send` until an idle agent's model is asked, in ms: {', '.join(times)}.\n"
    )
