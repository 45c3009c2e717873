"""Sessions on a fleet of real processes, which carry on while those are stopped or killed."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from roger_contract import ids
from roger_contract.errors import RogerError
from roger_contract.models.local import Hello, Transcript
from roger_wilco import Client
from tests.rig.waiting import until


def hello(fleet, name):
    transcript = Transcript("plain", str(fleet.folder / f"{name}.jsonl"))
    return Hello(session=name, alias=name, workspace="app", pid=os.getpid(), transcript=transcript)


def persistently(call):
    """Repeat a call while a process is away, as a careful user would."""

    def attempt():
        try:
            return call()
        except RogerError as error:
            assert error.transient, error.message

    return until(attempt, "a call to get through")


def read_and_save(fleet, client, name):
    mail = persistently(client.receive)
    with (fleet.folder / f"{name}.jsonl").open("a") as file:
        file.write(json.dumps({"session": name, "role": "user", "text": mail.text}) + "\n")
    return [offer.id for offer in mail.offers]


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

        bob.whoami()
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
