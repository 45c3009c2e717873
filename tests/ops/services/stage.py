"""Configs, logs and fleets of real processes, for the tests of services."""

import json

from roger_ops import configs
from roger_ops.local_fleet import LocalFleet

UNLIMITED = {"sendsPerMinute": 10**6, "undelivered": 10**6}


def amend(path, **values):
    configs.write(str(path), configs.read(str(path)) | values)


def entries(text):
    """Parse a log, each line of which must be JSON."""
    return [json.loads(line) for line in text.splitlines()]


def local_fleet(folder, **settings):
    folder.mkdir(exist_ok=True)
    return LocalFleet(folder, policy=UNLIMITED, **settings)
