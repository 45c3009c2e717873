"""What these tests share: the real command, free ports, and traffic between two sessions."""

import json
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from roger_contract import ids
from roger_ops import configs
from roger_ops.local_fleet import LocalFleet
from roger_wilco import Client
from tests.ops.test_crashes import hello, persistently, read_and_save
from tests.rig.waiting import until
from tests.support.fleet import ROGER

UNLIMITED = {"sendsPerMinute": 10**6, "undelivered": 10**6}


def roger(*arguments):
    done = subprocess.run([ROGER, *map(str, arguments)], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def amend(path, **values):
    configs.write(str(path), configs.read(str(path)) | values)


def entries(text):
    """Fails unless every line of the log is JSON."""
    return [json.loads(line) for line in text.splitlines()]


def local_fleet(folder, **settings):
    folder.mkdir(exist_ok=True)
    return LocalFleet(folder, policy=UNLIMITED, **settings)


@contextmanager
def traffic(fleet):
    """Alice on a writes to Bob on b throughout. At the end, all of it must have arrived once, and in order.

    It gives a function that waits until more mail has got through.
    """
    sent, seen, over = [], [], []
    with (
        Client(hello(fleet, "alice"), config=fleet.config("a")) as alice,
        Client(hello(fleet, "bob"), config=fleet.config("b")) as bob,
        ThreadPoolExecutor(2) as pool,
    ):

        def keep_sending():
            while not over:
                message_id = ids.mint()
                persistently(lambda: alice.send("bob", "x", id=message_id))  # noqa: B023 (it is called at once)
                sent.append(message_id)
                until(lambda: over or len(sent) - len(seen) < 200, "the reader", timeout=120)

        def read():
            seen.extend(read_and_save(fleet, bob, "bob"))
            return sending.done() and seen[-1:] == sent[-1:]

        def flows():
            goal = len(sent) + 20
            until(lambda: len(seen) > goal or sending.done(), "mail to flow", timeout=100)

        bob.address()
        sending, reading = pool.submit(keep_sending), pool.submit(lambda: until(read, "all the mail", timeout=170))
        try:
            flows()
            yield flows
            flows()
        finally:
            over.append(True)
        sending.result(), reading.result()
        assert seen == sent
        for start in range(0, len(sent), 100):
            statuses = persistently(lambda: alice.wait(sent[start : start + 100], timeout=60)).messages  # noqa: B023
            assert {(status.state, status.evidence) for status in statuses} == {("delivered", "transcript")}
        assert statuses[-1].deliveries[0].seq == len(sent)
