"""A large file crosses two hosts, beside storing it in Postgres and reading it back, while other mail flows."""

import asyncio
import filecmp
import os
import time
from pathlib import Path

from benchmarks import usage
from benchmarks.figures import Figures, in_turn, percentiles, require
from benchmarks.messengers.messenger import TIMEOUT, Pair
from benchmarks.messengers.roger import Roger
from benchmarks.sessions import AGAIN_AFTER, drained
from benchmarks.sizes import Size
from benchmarks.stage import Stage, staged
from roger_contract.limits import MIB
from roger_wilco import AsyncClient

_TIMES, _MAIL, _GROWTH = "One large file", "Other mail meanwhile", "Growth over all rounds"
_OURS, _POSTGRES = "From `send` until it is offered on another host", "Into Postgres and out again"
_PAUSE = 0.05  # between the other messages


async def measure(size: Size, figures: Figures) -> None:
    with staged() as stage:
        file, pids = stage.fleet.folder / "large.bin", {n: p for n, p in stage.pids.items() if n != "Postgres"}
        async with (
            await stage.sessions.start("a", "sender") as sender,
            await stage.sessions.start("b", "recipient") as recipient,
            Roger("other mail", stage.pids, stage.sessions).pair() as pair,
        ):
            file.write_bytes(b"to warm up")
            await _cross(stage, sender, recipient, file)
            await _other_mail(pair, asyncio.create_task(asyncio.sleep(10 * _PAUSE)))
            before = {name: usage.reset_peak(pid) for name, pid in pids.items()}
            for row in in_turn(size.rounds, [_OURS, _POSTGRES]):
                _write_anew(file, size.attachment_mebibytes)
                work = _cross(stage, sender, recipient, file) if row == _OURS else _store_and_read(stage, file)
                timed = asyncio.create_task(work)
                if row == _OURS:  # Postgres is timed undisturbed
                    figures.add(_MAIL, "Send to notification", await _other_mail(pair, timed))
                seconds, copy = await timed
                require(filecmp.cmp(file, copy, shallow=False), "the file arrives exactly")
                figures.add(_TIMES, row, {"MiB": size.attachment_mebibytes, "Time, s": seconds})
            growth = {name: usage.megabytes(pid, "VmHWM") - before[name] for name, pid in pids.items()}
    figures.add(_GROWTH, "Peak memory, MB", growth)
    ours, theirs = (figures.median(_TIMES, row, "Time, s") for row in (_OURS, _POSTGRES))
    figures.at_most(3, "An attachment across two hosts over Postgres's own write and read", ours / theirs)
    figures.at_most(32, "An attachment: the most that a process grows", max(growth.values()), " MB")


def _write_anew(file: Path, mebibytes: int) -> None:
    """Fill a file with bytes that nothing has stored yet, and that nothing can compress."""
    with file.open("wb") as output:
        for _ in range(mebibytes):
            output.write(os.urandom(MIB))
        output.flush()
        os.fsync(output.fileno())


async def _cross(stage: Stage, sender: AsyncClient, recipient: AsyncClient, file: Path) -> tuple[float, Path]:
    """Time a file from its send until it is offered. Also return the path that the recipient is shown."""
    began = time.perf_counter()
    sent = await sender.send("recipient", "Here it is", attach=[str(file)])
    mail = await recipient.receive(again_after=AGAIN_AFTER, wait=TIMEOUT)
    seconds = time.perf_counter() - began
    require([offer.id for offer in mail.offers] == [sent.id], "the message is offered once")
    stage.sessions.show("recipient", mail.text)
    await recipient.verify()
    await drained(recipient, "recipient")
    return seconds, Path((mail.offers[0].guidance or "").removeprefix("Attached: "))


async def _store_and_read(stage: Stage, file: Path) -> tuple[float, Path]:
    """Time Postgres alone, from memory to memory, at its quickest: uncompressed, in rows of 1 MiB, with one commit."""
    content = memoryview(file.read_bytes())
    rows = [(start, content[start : start + MIB]) for start in range(0, len(content), MIB)]
    async with stage.database() as db:
        await db.execute(
            "CREATE TABLE floor (start integer, data bytea); ALTER TABLE floor ALTER data SET STORAGE EXTERNAL"
        )
        began = time.perf_counter()
        await db.copy_records_to_table("floor", records=rows)
        found = await db.fetch("SELECT start, data FROM floor")
        seconds = time.perf_counter() - began
        await db.execute("DROP TABLE floor")
    with (copy := file.with_suffix(".copy")).open("wb") as output:
        output.writelines(data for _, data in sorted(found))
        output.flush()
        os.fsync(output.fileno())
    return seconds, copy


async def _other_mail(pair: Pair, meanwhile: asyncio.Task[object]) -> dict[str, float]:
    """Time tasks between two other sessions of the same hosts, one at a time, until this has ended."""
    times: list[float] = []
    while not (times and meanwhile.done()):
        began = time.perf_counter()
        sent = await pair.send("Meanwhile")
        require(await pair.hear() == [sent], "other mail arrives")
        times.append(time.perf_counter() - began)
        await asyncio.wait([meanwhile], timeout=_PAUSE)
    return {"Messages": len(times), "Median, ms": percentiles(times)["Median, ms"], "Slowest, ms": 1000 * max(times)}
