"""A transcript that is rewritten, a session that resumes on another host, and one that is succeeded."""

import asyncio
import shutil
import time

from tests.faults.deck import fault
from tests.faults.programs import eventually


@fault("rewrite a transcript", "agents")
async def rewrite(turn):
    """As a compaction or a rewind would. What it held is kept aside, for the checker."""
    path, rng = turn.target.transcript, turn.rng
    if not await eventually(lambda: path.exists() and path.read_bytes().count(b"\n") > 3):
        return False
    with turn.target.down():
        shutil.copy(path, path.with_suffix(f".{time.monotonic_ns()}"))
        records = path.read_bytes().splitlines(keepends=True)
        kept = b"".join(rng.choice([[], records[:-2], records[len(records) // 2 :], records[:1] + records[2:]]))
        if rng.random() < 0.5:
            path.write_bytes(kept)
        else:
            (draft := path.with_name("draft")).write_bytes(kept)
            draft.rename(path)
    return True


@fault("resume a session on another host", "agents")
async def move(turn):
    """Its transcript goes with it. Each host keeps at least one session, so that it has traffic."""
    agent, stage = turn.target, turn.stage
    neighbours = [other for other in stage.agents if other.daemon is agent.daemon]
    if len(neighbours) == 1 or not agent.transcript.exists():
        return False
    with agent.down():
        former = agent.transcript
        agent.daemon = turn.rng.choice([daemon for daemon in stage.daemons if daemon is not agent.daemon])
        shutil.copy(former, agent.transcript)
    return await eventually(agent.answers, 200)


@fault("restart an agent under its alias", "holders")
async def succeed(turn):
    """It is killed with tasks open, and starts again as a new session, on any host."""
    await asyncio.sleep(turn.rng.uniform(0.5, 1.5))
    with turn.target.down() as was_killed:
        turn.target.daemon = turn.rng.choice(turn.stage.daemons)
        earlier = set(turn.stage.folder.glob("role/*"))
    await eventually(lambda: set(turn.stage.folder.glob("role/*")) - earlier, 20)  # until the successor gets mail
    return was_killed
