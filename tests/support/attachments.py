"""Reads what a session is shown of attachments."""

import re
from pathlib import Path

from tests.rig.waiting import until


def paths_in(text):
    """The paths in each of a text's lines that say where attachments are."""
    return [
        Path(place)
        for places in re.findall(r"^[0-9a-f]{8}\b.*Attached: (.*)$", text, re.MULTILINE)
        for place in places.split(", ")
        if place.startswith("/")
    ]


def shown(agent, count=1):
    """Wait until this many messages are offered, and return the text."""
    until(lambda: agent.verify().count >= count, f"{count} messages to be offered")
    return agent.receive().text


def received(agent, count=1):
    """Wait until this many messages are offered, and return the bytes of each of their attachments."""
    return [path.read_bytes() for path in paths_in(shown(agent, count))]
