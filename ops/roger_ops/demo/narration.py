"""Prints the demo's steps, and waits for what it is about to show."""

import time
from collections.abc import Callable
from typing import TypeVar

from rich.console import Console
from rich.markup import escape

from roger_contract.errors import RogerError

T = TypeVar("T")

_TIMEOUT_SECONDS = 90

console = Console(highlight=False, soft_wrap=True)


def step(text: str) -> None:
    console.print(f"\n[bold]{escape(text)}[/]")


def quote(text: str) -> None:
    for line in text.splitlines():
        console.print(f"  {escape(line)}".rstrip())


def until(condition: Callable[[], T | None], what: str) -> T:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise RogerError("internal", f"The demo waited {_TIMEOUT_SECONDS} s for {what}.")
        time.sleep(0.05)
    return value
