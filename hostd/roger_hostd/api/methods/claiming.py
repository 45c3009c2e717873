"""The methods for claims. They make paths relative to the repository's root, which only this host knows."""

from dataclasses import replace

from roger_contract import operations as op
from roger_contract.models import claims
from roger_hostd.api.caller import SocketCaller
from roger_hostd.api.methods import waiting


async def edit(caller: SocketCaller, request: claims.Edit) -> claims.EditVerdict:
    workdir = caller.workdir or caller.session.workdir
    return caller.host.edit_guard.judge(caller.session, workdir.folder if workdir else "/", request)


async def claim(caller: SocketCaller, request: claims.ClaimRequest) -> claims.Claimed:
    return await waiting.claim(caller, replace(request, keys=_keys(caller, request.keys)))


async def release(caller: SocketCaller, request: claims.Release) -> claims.Released:
    return await caller.forward(op.RELEASE, replace(request, keys=_keys(caller, request.keys)))


def _keys(caller: SocketCaller, keys: list[str]) -> list[str]:
    return list(map(workdir.claim_key, keys)) if (workdir := caller.checkout) else keys


async def conflicts(caller: SocketCaller, request: claims.PathCheck) -> claims.Conflicts:
    if workdir := caller.checkout:
        request.paths = list(filter(None, map(workdir.relative, request.paths)))
    return await caller.forward(op.CONFLICTS, request)
