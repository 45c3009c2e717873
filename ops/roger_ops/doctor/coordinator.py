"""Checks the coordinator, by a fresh request with this host's own settings."""

import time
from importlib.metadata import version

from roger_contract import durations
from roger_contract.errors import RogerError
from roger_contract.models.fields import Nothing
from roger_contract.models.health import Health
from roger_contract.models.link import Introduction
from roger_contract.operations import ABOUT
from roger_contract.settings import HostSettings
from roger_contract.versions import PROTOCOL
from roger_hostd.link.client import open_link
from roger_ops.doctor import notifications
from roger_ops.doctor.finding import Finding, failed, ok, skipped

_CHECKS = ("coordinator", "tls", "credential", "version", "clock", "notify")
_LONGEST_SKEW_SECONDS = 10


async def check(settings: HostSettings, health: Health | None) -> list[Finding]:
    url = settings.coordinator_url
    reached = ok("coordinator", f"{url} answers.")
    secure = ok("tls", "Its certificate is trusted." if url.startswith("https:") else "None is needed on loopback.")
    stale = _daemon_version(health)
    try:
        async with open_link(settings) as opened:
            asked_at = time.time()
            about = await opened.call(ABOUT, Nothing())
    except RogerError as error:
        if error.upgrade:
            found = [reached, secure, failed("version", error.message, _UPGRADE.get(error.upgrade, error.message))]
        elif error.code in ("unauthorized", "forbidden"):
            found = [reached, secure, failed("credential", error.message, _REJOIN)]
        elif error.code == "bad_config" or "certificate" in error.message.lower() or "SSL" in error.message:
            found = [failed("tls", error.message, "Check caFile, the URL's scheme and host name, and this clock.")]
        else:
            found = [failed("coordinator", error.message, "Start it, or check coordinatorUrl and the network.")]
        by_check = {finding.check: finding for finding in (stale, *found) if finding}
        return [by_check.get(name) or skipped(name, f"The {found[-1].check} check failed.") for name in _CHECKS]
    skew = (asked_at + time.time()) / 2 - about.time.timestamp()
    return [
        reached,
        secure,
        _credential(settings, about, health),
        stale or _version(about),
        _clock(skew),
        notifications.check(about),
    ]


_UPGRADE = {
    "client": "Upgrade Roger-Wilco on this host, and restart its daemon and its agents.",
    "coordinator": "Upgrade Roger-Wilco on the coordinator's machine, and restart it.",
}
_REJOIN = "Get a new one: `roger host invite NAME` on the coordinator's machine, then `roger join CODE` here."


def _credential(settings: HostSettings, about: Introduction, health: Health | None) -> Finding:
    if health and health.clone:
        return failed("credential", health.clone, "Join one of the two machines under a name of its own.")
    if about.host != settings.host_id:
        return failed("credential", f"It is that of {about.host}, but hostId is {settings.host_id}.", _REJOIN)
    return ok("credential", f"It is accepted, in the namespace {about.namespace}.")


def _daemon_version(health: Health | None) -> Finding | None:
    mine = version("roger-wilco")
    if health is None or (health.version, health.protocol) == (mine, PROTOCOL):
        return None
    found = f"The daemon runs {_release(health.version, health.protocol)}, but this is {_release(mine, PROTOCOL)}."
    return failed("version", found, _UPGRADE["client"] if health.protocol > PROTOCOL else "Restart the daemon.")


def _version(about: Introduction) -> Finding:
    theirs, mine = _release(about.version, about.protocol), _release(version("roger-wilco"), PROTOCOL)
    if theirs == mine:
        return ok("version", f"{mine}, here and on the coordinator.")
    found = f"The coordinator runs {theirs}, and this host {mine}."
    if about.protocol == PROTOCOL:
        return ok("version", found)
    older = "coordinator" if about.protocol < PROTOCOL else "client"
    return failed("version", f"{found} They work together, but for what is new.", _UPGRADE[older])


def _release(name: str, protocol: int) -> str:
    return f"{name} (protocol {protocol})"


def _clock(skew: float) -> Finding:
    if abs(skew) <= _LONGEST_SKEW_SECONDS:
        return ok("clock", f"It is within {_LONGEST_SKEW_SECONDS} s of the coordinator's.")
    found = f"It is {durations.rough(abs(skew))} {'ahead of' if skew > 0 else 'behind'} the coordinator's."
    return failed("clock", found, "Turn on time synchronisation on both. Ages and expiry depend on it.")
