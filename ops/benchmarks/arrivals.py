"""A message's way into a real harness: the time until the model is asked, and the characters that it is given.

Each harness runs in its terminal three times: by itself, after `roger install`, and under hcom where that works.
"""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import commands
from benchmarks.figures import Figures, require
from tests.rig import programs
from tests.rig.network import LoopbackOnly

TABLE = "A message of 11 characters"
TYPED, SENT = "Typed prompt to request, ms", "Send to request, ms"
WITH_US = ", with us"
_START, _FIRST, _LATER = "Added at the start, characters", "First message, characters", "Later message, characters"
_ROGER = Path(sys.executable).with_name("roger")
_REST_SECONDS = 2  # for a turn's last hooks to finish, and whatever waits for mail to start


def measure(new_driver: Callable[[str], Any], title: str, rounds: int, figures: Figures) -> None:
    """Add a harness's rows. The folders' names are of one length, since harnesses show them to the model."""
    with closing(new_driver("alone")) as driver:
        driver.harness.start()
        for _ in range(1 + rounds):
            milliseconds = _typed(driver)
            figures.add(TABLE, title, {TYPED: milliseconds} if len(driver.model.requests) > 1 else {})
        own_size = _size(driver.model.requests[0])

    with closing(new_driver("roger")) as driver:
        driver.install()
        driver.start()
        send = partial(_run, driver, _ROGER, "send", "--as", "bench", driver.address)
        _converse(driver, send, row := title + WITH_US, own_size, rounds, figures)
        proof = json.loads(send("--json", "Is it proven?"))["id"]
        [last] = json.loads(_run(driver, _ROGER, "wait", "--as", "bench", "--json", proof))["messages"]
        require(last["evidence"] == "transcript", f"{title}'s transcript proves its mail")
        if "doorbell" not in last["deliveries"][0]:
            added = figures.median(TABLE, row, SENT) - figures.median(TABLE, title, TYPED)
            figures.at_most(100, f"A message to {title}, over a typed prompt", added, " ms")

    with ExitStack() as stack:
        driver = stack.enter_context(closing(new_driver("rival")))
        try:
            _converse(driver, _start_with_hcom(driver, stack), f"{title}, with hcom", own_size, rounds, figures)
        except AssertionError as failure:  # the rig's way to say that it has waited in vain
            figures.tables[TABLE].pop(f"{title}, with hcom", None)
            print(f"hcom does not work with {title} here: {failure}", file=sys.stderr)


def _converse(driver: Any, send: Callable[[str], str], row: str, own_size: int, rounds: int, figures: Figures) -> None:
    """Type prompts and send messages in turn. The first of each warms up, and counts only for its characters."""
    for number in range(1 + rounds):
        typed = _typed(driver)
        body = f"hello {number:05}"
        request, sent = _timed(driver, body, partial(send, body))
        size = sum(map(len, request.new))
        added = _size(driver.model.requests[0]) - own_size
        figures.add(TABLE, row, {TYPED: typed, SENT: sent, _LATER: size} if number else {_START: added, _FIRST: size})


def _typed(driver: Any) -> float:
    prompt = f"typed {len(driver.model.requests):05}"
    driver.harness.type(prompt)
    return _timed(driver, prompt, lambda: driver.harness.press("Enter"))[1]


def _timed(driver: Any, text: str, act: Callable[[], object]) -> tuple[Any, float]:
    """Return the request that brings this text, and the milliseconds from the act's start until it came."""
    time.sleep(_REST_SECONDS)
    since, began = len(driver.model.requests), time.perf_counter()
    act()
    request = driver.model.wait(text, since=since)
    return request, 1000 * (request.received_at - began)


def _size(request: Any) -> int:
    tools = json.dumps(request.body.get("tools", []), separators=(",", ":"), ensure_ascii=False)
    return sum(map(len, request.texts)) + len(tools)


def _start_with_hcom(driver: Any, stack: ExitStack) -> Callable[[str], str]:
    """Launch the harness as hcom's users do, where only loopback can be reached. Return a function that sends to it."""
    harness = driver.harness
    network = harness.network or stack.enter_context(closing(LoopbackOnly(driver.model)))
    hcom = network.confine(programs.path("hcom"), harness.home / "bin")
    harness.env["PATH"] = f"{hcom.parent}:{harness.env['PATH']}"
    commands.stop_hcom_updates(harness.home)
    pane = harness.terminal([hcom, driver.name])
    driver.until(lambda: harness.ready in pane.screen() or pane.has_exited(), "the harness to start")
    assert not pane.has_exited(), pane.screen().strip()
    return partial(_run, driver, hcom, "send", "--from", "bench", "--")


def _run(driver: Any, *command: object) -> str:
    options = {"env": driver.harness.env, "cwd": driver.cwd, "start_new_session": True}
    done = subprocess.run(list(map(str, command)), input="", capture_output=True, text=True, **options)
    assert not done.returncode, done.stdout + done.stderr
    return str(done.stdout)
