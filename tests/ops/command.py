"""Runs the real `roger` command, with no terminal."""

import subprocess

from tests.support.fleet import ROGER


def roger(*arguments, program=ROGER):
    done = subprocess.run([program, *map(str, arguments)], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done
