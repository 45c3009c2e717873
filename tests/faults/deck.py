"""The kinds of fault. Each is a coroutine that does it, undoes it, and returns whether it was seen to take effect."""

import random
from collections.abc import Callable
from dataclasses import dataclass

from tests.faults.stage import Stage


@dataclass(frozen=True)
class Kind:
    name: str
    on: str  # replicas, daemons, agents, holders (of the role), workers or postgres. Each suffers one fault at a time
    act: Callable
    lingers: bool  # only a timeout finds it, so it is dealt early
    module: str  # that declares it


@dataclass
class Turn:
    stage: Stage
    target: object
    rng: random.Random
    longest: float

    def seconds(self):
        """How long a fault lasts: mostly a moment, and now and then longer than the fleet's timeouts."""
        return self.longest if self.rng.random() < 0.04 else self.rng.uniform(0.2, 1.5)


KINDS = {}


def fault(name, on, *arguments, lingers=False):
    def add(act):
        KINDS[name] = Kind(name, on, lambda turn: act(turn, *arguments), lingers, act.__module__)
        return act

    return add
