"""The night's 200 jobs: what each waits for, claims and carries, and how it must end."""

import hashlib
import random
from dataclasses import dataclass

LEADS, TOTAL = 180, 200  # the lead sends the first 180, and CI the rest
MODULES = 24
BROKEN = (61, 140)  # whoever tries these fails


@dataclass(frozen=True)
class Job:
    number: int
    module: str
    after: tuple[int, ...] = ()
    is_claimed: bool = False
    notes: bytes | None = None  # its attachment

    @property
    def body(self):
        return f"Job {self.number}: tidy {self.module}"

    @property
    def claims(self):
        """Globs and single files, so that claims overlap without being equal."""
        return [f"path:{self.module}/{'**' if self.number % 2 else 'main.py'}"] if self.is_claimed else []

    @property
    def checksum(self):
        return hashlib.sha256(self.notes).hexdigest() if self.notes else None


def jobs(seed):
    rng, made = random.Random(seed), []
    for number in range(TOTAL):
        module = f"src/m{rng.randrange(MODULES)}"
        notes = rng.randbytes(rng.choice([100, 100, 200_000])) if number >= LEADS or rng.random() < 0.15 else None
        if number >= LEADS:
            made.append(Job(number, module, notes=notes))
            continue
        earlier = range(max(0, number - 40), number)
        after = rng.sample(earlier, rng.randint(1, 2)) if number > 10 and rng.random() < 0.3 else []
        if number - 5 in BROKEN:
            after = [number - 5]
        made.append(Job(number, module, () if number in BROKEN else tuple(after), rng.random() < 0.6, notes))
    return made


def endings(plan):
    """Return the state in which each job must end."""
    states = []
    for job in plan:
        if any(states[number] != "done" for number in job.after):
            states.append("cancelled")
        else:
            states.append("failed" if job.number in BROKEN else "done")
    return states
