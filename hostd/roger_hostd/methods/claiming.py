"""Claims, whose paths only this host can relate to the repository's root."""

from dataclasses import replace

from roger_contract import operations as op
from roger_contract.models import claims
from roger_hostd.sessions.greeting import Caller


async def edit(caller: Caller, request: claims.Edit) -> claims.EditVerdict:
    place = caller.place or caller.session.place
    return caller.host.edit_guard.judge(caller.session, place.folder if place else "/", request)


async def claim(caller: Caller, request: claims.ClaimRequest) -> claims.Claimed:
    return await caller.forward(op.CLAIM, replace(request, keys=_keys(caller, request.keys)))


async def release(caller: Caller, request: claims.Release) -> claims.Released:
    return await caller.forward(op.RELEASE, replace(request, keys=_keys(caller, request.keys)))


def _keys(caller: Caller, keys: list[str]) -> list[str]:
    return list(map(place.claim_key, keys)) if (place := caller.checkout) else keys


async def conflicts(caller: Caller, request: claims.PathCheck) -> claims.Conflicts:
    if place := caller.checkout:
        request.paths = list(filter(None, map(place.relative, request.paths)))
    return await caller.forward(op.CONFLICTS, request)
