"""Checks the ways in which the person is notified, by what the coordinator has recorded of each."""

from roger_contract import durations, limits
from roger_contract.models.attention import ChannelState
from roger_contract.models.link import Introduction
from roger_ops.doctor.finding import Finding, failed, ok, warning

_CHECK = "notify"
_RECENT_SECONDS = 5 * limits.MINUTE  # a notification that still waits is tried more often than this
_FIXES = {
    "desktop": "Check that the desktop shows notifications, or set desktopNotifications to false.",
    "command": "Try notifyCommand by hand, with a line of JSON on its standard input.",
}
_SERVICE_FIX = "Check notifyUrls in the coordinator's config, and its network. What waits is sent once that works."


def check(about: Introduction) -> Finding:
    for channel in about.channels:
        if channel.failed_at and channel.host in (None, about.host):
            age = (about.time - channel.failed_at).total_seconds()
            found = f"The last attempt through {_name(channel)} failed, {durations.rough(age)} ago: {channel.failure}."
            # A machine may have a desktop installed that nobody is logged in to.
            is_broken = age < _RECENT_SECONDS and channel.kind != "desktop"
            return (failed if is_broken else warning)(_CHECK, found, _FIXES.get(channel.kind, _SERVICE_FIX))
    if not about.channels:
        return ok(_CHECK, "No host has a desktop. For a phone or a chat, set notifyUrls in the coordinator's config.")
    return ok(_CHECK, f"What needs you goes to {', '.join(map(_name, about.channels))}.")


def _name(channel: ChannelState) -> str:
    if channel.host is None:
        return channel.kind
    return f"{'the desktop' if channel.kind == 'desktop' else 'notifyCommand'} on {channel.host}"
