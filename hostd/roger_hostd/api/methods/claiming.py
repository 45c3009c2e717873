"""The methods for claims. They add what only this host knows: what a path means, and which run is asking."""

import asyncio
from contextlib import suppress
from dataclasses import replace
from itertools import takewhile

from roger_contract import globs
from roger_contract import operations as op
from roger_contract.errors import RogerError
from roger_contract.models import claims
from roger_contract.models.fields import Nothing
from roger_hostd.api.caller import SocketCaller
from roger_hostd.api.methods import waiting
from roger_hostd.inbound import edit_guard
from roger_hostd.machine import claim_paths, lineage
from roger_hostd.sessions.runs import Run, refusal

_FRESH_SECONDS = 2  # for the coordinator to list the claims, before the host's own copy is used


async def edit(caller: SocketCaller, request: claims.Edit) -> claims.EditVerdict:
    workdir = caller.workdir or caller.session.workdir
    return await caller.host.edit_guard.judge(caller.session, caller.pid, workdir.folder if workdir else "/", request)


async def claim(caller: SocketCaller, request: claims.ClaimRequest) -> claims.Claimed:
    if workdir := caller.checkout:
        request.keys, request.disk = claim_paths.to_claim(workdir, request.keys)
    if (run := _run(caller)) is None:
        return await waiting.claim(caller, request)
    runs, timer, keys = caller.host.runs, asyncio.get_running_loop().time, _normal(request.keys)
    deadline = timer() + request.wait
    if rival := await runs.outwait(run, keys, request.disk, request.wait):
        raise refusal("claim_conflict", rival, _address(caller), "Wait for it: `roger claim --wait`.")
    async with runs.reserving(run, keys, keep=True):
        return await waiting.claim(caller, replace(request, wait=max(deadline - timer(), 0)))


async def release(caller: SocketCaller, request: claims.Release) -> claims.Released:
    if request.keys and (workdir := caller.checkout) and request.fence is None:
        spellings = claim_paths.to_release(workdir, request.keys)
        request.keys, request.spellings = list(spellings), {k: more for k, more in spellings.items() if more} or None
    runs, holds = caller.host.runs, caller.session.profile.holds
    if request.force or (run := _run(caller)) is None:
        released = await caller.forward(op.RELEASE, request)
    elif request.all:
        released = await _release_all(caller, run)
    else:
        released = await _release_own(caller, run, request)
    await runs.forget(caller.session, released.released, holds)
    return released


async def _release_own(caller: SocketCaller, run: Run, request: claims.Release) -> claims.Released:
    runs, keys = caller.host.runs, _normal(request.keys or [])
    if rival := await runs.outwait(run, keys, None, 0):
        raise refusal(
            "forbidden", rival, _address(caller), "Leave it to that run, or break it: `roger release --force`."
        )
    async with runs.reserving(run, keys):
        return await caller.forward(op.RELEASE, request)


async def _release_all(caller: SocketCaller, run: Run) -> claims.Released:
    """Release what the session holds, but for the claims of its other runs."""
    released = claims.Released(released=[], entities=[])
    for claim in await run.claims():
        theirs = replace(run, workspace=claim.workspace or run.workspace)
        if not caller.host.runs.rival(theirs, [claim.key], claims.Disk(files=[claim.key] if claim.is_file else [])):
            async with caller.host.runs.reserving(theirs, [claim.key]):
                one = await _release_if_held(caller, claim)
            released.released += one.released
            released.entities += one.entities
    return released


async def _release_if_held(caller: SocketCaller, claim: claims.Claim) -> claims.Released:
    try:
        return await caller.forward(op.RELEASE, claims.Release([claim.key]))
    except RogerError as error:
        if error.code not in ("not_found", "forbidden"):
            raise
        return claims.Released(released=[], entities=[])


async def conflicts(caller: SocketCaller, request: claims.PathCheck) -> claims.Conflicts:
    guard, answer = caller.host.edit_guard, claims.Conflicts(conflicts=[])
    if (known := await _current_claims(caller)) is None:
        known = guard.last_known(caller.current_workspace)
        guard.mark_offline(answer, {caller.current_workspace})
    theirs = guard.of_others(known, caller.session, caller.pid)
    answer.conflicts = await asyncio.to_thread(edit_guard.conflicts, caller.checkout, theirs, request.paths)
    return answer


async def _current_claims(caller: SocketCaller) -> list[claims.Claim] | None:
    """Ask the coordinator, since the stream may be a moment behind. Return None if it is away or slow."""
    with suppress(TimeoutError):
        try:
            async with asyncio.timeout(_FRESH_SECONDS):
                return (await caller.forward(op.PATH_CLAIMS, claims.PathClaimsQuery(caller.current_workspace))).claims
        except RogerError as error:
            if not error.transient:
                raise
    return None


def _run(caller: SocketCaller) -> Run | None:
    """Describe the run that is asking. Return None for an agent's tools and a lock, which act for a whole session."""
    session = caller.session
    if session.profile.harness == "lock" or (session.profile.kind == "agent" and not caller.is_command):
        return None
    processes = lineage.run_of(caller.pid, is_command=caller.is_command)
    if not session.profile.ephemeral and (harness := session.profile.process):
        processes = list(takewhile(lambda process: not process.same_as(harness), processes))

    async def held() -> list[claims.Claim]:
        return (await caller.forward(op.CHECK, Nothing())).claims

    return Run(session, caller.current_workspace, processes, lineage.ancestry(caller.pid), held)


def _normal(keys: list[str]) -> list[str]:
    return list(map(globs.normal_key, globs.expanded(keys)))


def _address(caller: SocketCaller) -> str:
    return caller.host.roster.address(caller.session) or caller.session.id
