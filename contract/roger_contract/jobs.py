"""The rules of a job, which is a task that was sent to a queue. No I/O.

               ready, and a member is free              result, fail, cancel
    waiting ───────────────────────────────▶ open ─────────────────────────▶ done, failed, cancelled
       ▲                                      │
       └─────────────── a `Loss` ◀────────────┘

- A job is ready when each task that it comes after is `done`, and no claim is in its way. If one of those tasks ends
  otherwise, it is cancelled.
- `plan` gives the oldest ready job, `now` first, to a free member, together with its claims.
- A job has one owner at a time. When that owner loses it, it waits again, in its old place.
- A direct task with `after` waits in the same way, but for its addressee, who need not be free. It never returns.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from roger_contract import globs, limits
from roger_contract.errors import RogerError
from roger_contract.states import TaskState


class Loss(NamedTuple):
    """A way in which a job leaves its owner unfinished."""

    what: str  # what the owner did, in words that follow its name
    uses_attempt: bool = False
    bars_owner: bool = False  # it is not offered this job again
    rests_owner: bool = False  # it is offered no job until it acts again


DECLINED = Loss("declined it", bars_owner=True)
LEFT = Loss("left the queue")
REPLACED = Loss("had it taken away")
EXITED = Loss("exited", uses_attempt=True)  # `limits.GONE_SECONDS` ago, with no successor
OUT_OF_REACH = Loss("went out of reach", uses_attempt=True)  # `limits.OUT_OF_REACH_SECONDS` ago
SILENT = Loss("fell silent", uses_attempt=True, rests_owner=True)  # for `stallSeconds` after a reminder


def after_loss(loss: Loss, lost_attempts: int) -> tuple[TaskState, int]:
    """Return the state of a job whose owner has lost it, and how many attempts it has then used up."""
    lost_attempts += loss.uses_attempt
    return "failed" if loss.uses_attempt and lost_attempts >= limits.JOB_ATTEMPTS else "waiting", lost_attempts


class Wanted(NamedTuple):
    """A claim's key, in its scope."""

    scope: str
    key: str
    is_file: bool = False
    folding: globs.Folding | None = None


class Held(NamedTuple):
    claim: Wanted
    holder: str
    task: str | None = None  # that it is lent with


@dataclass(frozen=True)
class Waiting:
    """A waiting task whose dependencies are done."""

    id: str
    rank: int  # the lowest goes first
    sender: str
    claims: Sequence[Wanted] = ()
    addressee: str | None = None
    takers: Sequence[str] = ()  # with no addressee: the free members that have not declined it, in their turn
    senders_work: Sequence[str] = ()  # the tasks that others have given its sender


class Step(NamedTuple):
    """What becomes of a waiting task: it gets an owner, or waits for a claim, or behind another task."""

    task: Waiting
    owner: str | None = None
    claim: Held | None = None
    behind: str | None = None

    @property
    def in_line(self) -> bool:
        """Whether later tasks that overlap it must wait for it, which keeps them from starving it.

        One that waits for a claim which somebody took by hand holds up nobody: they are not what keeps it waiting.
        """
        return bool(self.behind or (self.claim and self.claim.task))


def plan(tasks: Iterable[Waiting], held: Iterable[Held], line: Iterable[Waiting]) -> list[Step]:
    """Decide on each of these tasks that somebody could take. `line` has those that earlier plans put in line."""
    claims, ahead = list(held), {task.id: task for task in line}
    steps: list[Step] = []
    busy: set[str] = set()
    for task in sorted(tasks, key=lambda task: task.rank):
        if not (owner := task.addressee or next((name for name in task.takers if name not in busy), None)):
            continue
        ahead.pop(task.id, None)
        obstacle = claim_in_the_way(task, claims)
        if obstacle and not obstacle.task:
            step = Step(task, claim=obstacle)
        elif earlier := _must_follow(task, ahead.values()):
            step = Step(task, behind=earlier.id)
        elif obstacle:
            step = Step(task, claim=obstacle)
        else:
            step = Step(task, owner=owner)
            busy.add(owner)
            claims += [Held(claim, owner, task.id) for claim in task.claims]
        if step.in_line:
            ahead[task.id] = task
        steps.append(step)
    return steps


def claim_in_the_way(task: Waiting, held: Iterable[Held]) -> Held | None:
    """Return a claim that keeps a task from its own, if there is one: one that was taken by hand, before any other."""
    overlaps = overlap_test(task.claims)
    found = [h for h in held if overlaps(h.claim) and not _is_available(h, task)]
    return min(found, key=lambda h: h.task is not None, default=None)


def _is_available(held: Held, task: Waiting) -> bool:
    """Whether a task's addressee holds this claim already, or its sender can lend it."""
    if held.task == task.id:  # a former owner has it, and has yet to stop
        return False
    can_lend = held.holder == task.sender and (held.task is None or held.task in task.senders_work)
    is_addressees = held.holder == task.addressee and held.task is None
    return is_addressees or (can_lend and any(claim[:2] == held.claim[:2] for claim in task.claims))


def _must_follow(task: Waiting, line: Iterable[Waiting]) -> Waiting | None:
    """Return the last task in line that is ahead of this one and overlaps it.

    The last, so that each job that ends has one successor to look at, and not the whole line. A task that is part of
    its sender's own work passes other senders' tasks, which may be waiting for that very work.
    """
    ahead = [t for t in line if t.rank < task.rank and (t.sender == task.sender or not task.senders_work)]
    ahead.sort(key=lambda t: -t.rank)
    overlaps = overlap_test(task.claims)
    return next((t for t in ahead if any(map(overlaps, t.claims))), None)


def overlap_test(claims: Sequence[Wanted]) -> Callable[[Wanted], bool]:
    """Make a test of whether a claim overlaps one of these. All its uses share one budget."""
    comparison, keys = globs.Comparison(), [(claim.scope, globs.Key(*claim[1:])) for claim in claims]

    def overlaps(other: Wanted) -> bool:
        theirs = globs.Key(*other[1:])
        try:
            return any(scope == other.scope and comparison.conflict(ours, theirs) for scope, ours in keys)
        except RogerError:  # too intricate to compare, so they take turns
            return True

    return overlaps
