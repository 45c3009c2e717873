"""The benchmarks still run, and still check their results. Nothing here asserts a speed."""

import asyncio
import shutil
from contextlib import asynccontextmanager
from xml.etree import ElementTree

import pytest

from benchmarks import (
    attachments,
    backlog,
    checkouts,
    commands,
    fleet,
    harnesses,
    headline,
    latency,
    page,
    queues,
    replicas,
    report,
    rest,
    results,
    rounds,
    search,
    throughput,
    transcript,
)
from benchmarks.figures import Figures, WrongResult, in_turn
from benchmarks.sizes import SIZES


async def measured(part, **options):
    figures = Figures(size="tiny", machine=results.machine())
    await part.measure(SIZES["tiny"], figures, **options)
    assert figures.tables
    return figures


async def test_a_part_that_needs_no_peer_runs(private_postgres):
    assert len((await measured(transcript)).tables["Send to `delivered`"]) == 2


@pytest.mark.extended
@pytest.mark.timeout(2400)
async def test_every_part_runs_and_the_page_shows_all_that_they_measure(private_postgres, tmp_path):
    with checkouts.installed("HEAD") as beside:
        parts = {part: await measured(part, beside=beside) for part in (latency, throughput)}
    assert f"{beside.name}, tasks to `delivered`" in parts[throughput].tables[throughput.TABLE]
    parts |= {
        part: await measured(part)
        for part in (queues, fleet, replicas, search, backlog, transcript, attachments, rest, commands)
    }
    parts[harnesses] = await measured(harnesses)
    results.save(tmp_path / "results.json", {p.__name__.rpartition(".")[2]: figures for p, figures in parts.items()})
    kept = results.load(tmp_path / "results.json")
    (tmp_path / "docs").mkdir()
    manual, readme = (shutil.copy(checkouts.ROOT / name, tmp_path / name) for name in page.PAGES)
    page.rewrite(kept, tmp_path)
    for figures in kept.values():
        for table in figures.tables.items():
            assert report.table(*table) in manual.read_text()
    assert headline.write(kept) in readme.read_text()
    assert "Redis" in "".join(ElementTree.parse(tmp_path / page.CHART).getroot().itertext())


async def test_a_messenger_that_repeats_a_message_gets_no_figure():
    class Stutterer:
        def __init__(self):
            self.pids, self._sent = {}, asyncio.Queue()

        @asynccontextmanager
        async def pair(self):
            yield self

        async def send(self, body):
            self._sent.put_nowait(body)
            return body

        async def hear(self):
            return [await self._sent.get()] * 2

    with pytest.raises(WrongResult):
        await rounds.latency(Stutterer(), 5, 0)


def test_a_report_gives_the_spread_and_says_what_was_missed():
    figures = Figures(size="tiny", machine="")
    for value in (12_345, 0.51234, 2):
        figures.add("Table", "row", {"ms": value})
    figures.at_most(5, "slow", 5.01)
    figures.at_least(0.25, "fast", 0.25)
    assert "| row | 2 (0.512 to 12,300) |" in report.table("Table", figures.tables["Table"])
    assert "| slow | 5.01× | ≤ 5× | **missed** |\n| fast | 0.25× | ≥ 0.25× | met |" in report.targets(figures.targets)


def test_rivals_take_turns_to_go_first():
    assert "".join(in_turn(3, "abc")) == "abcbcacab"
