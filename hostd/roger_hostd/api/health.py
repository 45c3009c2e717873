"""Describes how this daemon is doing, for `roger doctor` and for Prometheus."""

import os
from importlib.metadata import version

from roger_contract import versions
from roger_contract.models.fields import Problem
from roger_contract.models.health import Backlog, Health
from roger_hostd.host import Host
from roger_hostd.storage import inbox, outbox_rows


async def health(host: Host) -> Health:
    now, problem = host.clock(), host.link.problem
    queued, queued_at = await host.store.read(outbox_rows.backlog)
    inboxes = await host.store.read(inbox.backlogs, now)
    backlogs = []
    for name, count, waking_since in inboxes:
        session = host.roster.sessions.get(name)
        profile = session.profile if session else None
        has_doorbell = profile and profile.doorbell and not profile.exited
        backlogs.append(
            Backlog(
                session=name,
                alias=profile.alias if profile else None,
                pending=count,
                oldest=None if waking_since is None else max(now - waking_since, 0),
                should_wake=bool(profile and profile.activity == "idle" and not profile.exited),
                doorbell_obstacle=host.ringer.obstacle(session) if session and has_doorbell else None,
            )
        )
    return Health(
        version=version("roger-wilco"),
        protocol=versions.PROTOCOL,
        oldest_protocol=versions.OLDEST,
        pid=os.getpid(),
        online=host.link.online,
        problem=Problem(**problem.to_wire()["error"]) if problem else None,
        clone=host.link.clone.message if host.link.clone else None,
        sessions=len(host.roster.sessions),
        runtimes=sum(session.runtime is not None for session in host.roster.sessions.loaded()),
        queued=queued,
        oldest_queued=None if queued_at is None else max(now - queued_at, 0),
        backlogs=backlogs,
    )
