"""What these tests share: the real command, free ports and logs."""

import json
import subprocess

from roger_ops import configs
from roger_ops.local_fleet import LocalFleet
from tests.support.fleet import ROGER

UNLIMITED = {"sendsPerMinute": 10**6, "undelivered": 10**6}


def roger(*arguments):
    done = subprocess.run([ROGER, *map(str, arguments)], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def amend(path, **values):
    configs.write(str(path), configs.read(str(path)) | values)


def entries(text):
    """Fails unless every line of the log is JSON."""
    return [json.loads(line) for line in text.splitlines()]


def local_fleet(folder, **settings):
    folder.mkdir(exist_ok=True)
    return LocalFleet(folder, policy=UNLIMITED, **settings)
