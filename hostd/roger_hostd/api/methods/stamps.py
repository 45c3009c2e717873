"""Stamps a task or a result with what git says. git gets a moment to answer, and what it has not said is unknown."""

import asyncio
import os
from contextlib import suppress

from roger_contract import globs, limits
from roger_contract.errors import RogerError
from roger_contract.models.git import GitFacts
from roger_contract.models.link import Outgoing
from roger_hostd.api.caller import SocketCaller
from roger_hostd.git import changes
from roger_hostd.git.checkouts import TOO_SLOW, is_hash
from roger_hostd.git.commands import NoAnswer, Status
from roger_hostd.inbound.baselines import ShownTask
from roger_hostd.machine import claim_paths
from roger_hostd.machine.workdirs import Workdir

TASK_SECONDS = 0.5
RESULT_SECONDS = 1.0

_SHARED = "Other sessions share this checkout, so the changes may not all be the owner's."
_NO_BASELINE = "What changed is unknown: no task was delivered in this checkout."
_PARTIAL_BASELINE = "Edits from before the task that were undone since are unknown."


async def task(caller: SocketCaller, item: Outgoing, checkout: Workdir) -> None:
    """Give a task the checkout's branch and commit, unless it names its own, and mark it if that is not pushed."""
    content, checkouts = item.content, caller.host.checkouts
    head, seconds = checkouts.head(checkout), TASK_SECONDS
    content.branch = content.branch or head.branch
    if not content.commit and content.branch == head.branch:
        content.commit = head.commit
    elif not (content.commit and is_hash(content.commit)):
        # Look the name up here: HEAD, or a branch, stands for another commit in the recipient's checkout.
        seconds /= 2
        revision = content.commit or content.branch or ""
        content.commit = await checkouts.commit_of(checkout, revision, seconds) or content.commit
    item.unpushed = await checkouts.is_pushed(checkout, content.commit, seconds) is False


async def result(caller: SocketCaller, reference: str) -> GitFacts | None:
    """Describe the checkout that a result or a failure comes from, if there is one."""
    deadline, shown = asyncio.get_running_loop().time() + RESULT_SECONDS, None
    with suppress(RogerError):
        shown = await caller.host.baselines.find(caller.session, reference, RESULT_SECONDS / 2)
    if not (checkout := _checkout(caller, shown)):
        return None
    branch, commit = checkout.branch_and_commit()
    facts, notes = GitFacts(branch=branch, commit=commit), []
    try:
        async with asyncio.timeout_at(deadline):
            status = await _add_state(caller, facts, checkout)
            if shown or caller.session.profile.kind != "person":  # who mostly answers a question, and edits nothing
                notes += await _add_changes(facts, shown, checkout, status)
    except (NoAnswer, TimeoutError) as error:
        notes.append(f"The rest is unknown: {str(error) or TOO_SLOW}.")
    since = shown.shown_at if shown else caller.host.clock()
    was_shared = shown and shown.shared and shown.checkout.root == checkout.root
    if (facts.dirty or facts.changed) and (
        was_shared or caller.host.baselines.is_shared(caller.session, checkout, since)
    ):
        facts.shared, notes = True, [_SHARED, *notes]
    facts.note = " ".join(notes) or None
    return facts


def _checkout(caller: SocketCaller, shown: ShownTask | None) -> Workdir | None:
    """Choose the checkout to describe: where the command runs, but for an agent only within its task's repository."""
    is_agent = caller.session.profile.kind == "agent"
    here = caller.workdir if caller.is_command or not is_agent else None  # a tool server stays where it was started
    places = (here, caller.session.workdir, shown and Workdir.of(shown.checkout.root))
    found = [place for place in places if place and place.git_dir]
    if is_agent:
        found = [place for place in found if _is_same_repository(place, found[-1])]
    return next(iter(found), None)


def _is_same_repository(one: Workdir, other: Workdir) -> bool:
    return os.path.realpath(one.shared_dir or "") == os.path.realpath(other.shared_dir or "")


async def _add_state(caller: SocketCaller, facts: GitFacts, checkout: Workdir) -> Status:
    """Add whether the commit is pushed, and then whether the tree is dirty, which takes longer."""
    checkouts = caller.host.checkouts
    facts.pushed = await checkouts.is_pushed(checkout, facts.commit, RESULT_SECONDS)
    status = await checkouts.status(checkout.root, RESULT_SECONDS)
    facts.dirty = bool(status.dirty)
    if status.commit != facts.commit:  # it has just moved, or its references are not plain files
        facts.branch = status.branch and _readable(status.branch)[: limits.NAME_CHARS]
        facts.commit, facts.pushed = status.commit, None
        facts.pushed = await checkouts.is_pushed(checkout, status.commit, RESULT_SECONDS)
    return status


async def _add_changes(facts: GitFacts, shown: ShownTask | None, checkout: Workdir, status: Status) -> list[str]:
    """Add the files that have changed since the task was shown, and return the notes that they need."""
    baseline = shown and shown.checkout
    if baseline and baseline.root != checkout.root:
        baseline = baseline.of_worktree(checkout) if _is_same_repository(Workdir.of(baseline.root), checkout) else None
    if not (shown and baseline):
        return [_NO_BASELINE]
    found = await changes.since(baseline, checkout, status)
    notes = [_PARTIAL_BASELINE] if baseline.dirty is None else []
    try:
        outside = await asyncio.to_thread(_outside, shown.claims, found.own, checkout)
    except RogerError:
        outside = set()
        notes.append("Which files are outside the claims is unknown: there are too many to compare.")
    facts.changed, facts.changed_outside = len(found.own), len(outside) or None
    facts.outside_claims = _first(outside) or None
    facts.files = _first(found.own - outside) or None
    facts.brought_in = len(found.brought_in) or None
    return notes


def _outside(claims: list[str], names: set[str], checkout: Workdir) -> set[str]:
    """Pick the files that no claim covers. A task without path claims has no outside."""
    if not (keys := [globs.Key(key) for key in claims if key.startswith(globs.PREFIX)]):
        return set()
    return names - {name for name, _ in globs.covering(keys, names, claim_paths.folding(checkout))}


def _first(names: set[str]) -> list[str]:
    """List the first few names. A long one keeps its end."""
    most = limits.LISTED_FILE_CHARS
    first = map(_readable, sorted(names)[: limits.LISTED_FILES])
    return [name if len(name) <= most else "…" + name[1 - most :] for name in first]


def _readable(name: str) -> str:
    """Spell out the bytes of a name that are not UTF-8."""
    return os.fsencode(name).decode(errors="backslashreplace")
