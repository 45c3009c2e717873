"""Finds whose claims are in the way of an edit or a commit, by the copy that the stream keeps current."""

import asyncio
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from roger_contract import addresses, envelope, globs, ids, limits, offline
from roger_contract.errors import RogerError
from roger_contract.models.claims import Claim, Conflict, Edit, EditVerdict, PathClaimsQuery
from roger_contract.models.fields import MaybeOffline
from roger_contract.models.link import Outgoing
from roger_contract.models.sending import Send
from roger_contract.operations import PATH_CLAIMS
from roger_contract.settings import HostSettings
from roger_hostd.inbound.known_claims import KnownClaims
from roger_hostd.link.client import Link
from roger_hostd.machine import claim_paths, lineage
from roger_hostd.machine.workdirs import Workdir
from roger_hostd.sessions.roster import Roster
from roger_hostd.sessions.session import Session
from roger_hostd.timing import Clock

_ANSWER_SECONDS = 0.5  # for the coordinator, while an edit waits
_WARNINGS_KEPT = 10_000

_Warning = tuple[str, str, int, str]  # a session, a claim's key and fence, and a file


@dataclass
class EditGuard:
    settings: HostSettings
    known: KnownClaims
    roster: Roster
    link: Link
    clock: Clock
    on_override: Callable[[Outgoing], None]  # with the message that tells the holder
    _warned: dict[_Warning, bool] = field(default_factory=dict)  # whether the session has gone ahead since

    def last_known(self, workspace: str) -> list[Claim]:
        """List a workspace's path claims as last heard. Offline, nothing else says that one's time has run out."""
        now, here = self.clock(), (claim for claim in self.known.claims if claim.workspace == workspace)
        return [claim for claim in here if self.link.online or not claim.ttl or claim.expires_at.timestamp() > now]

    def mark_offline(self, answer: MaybeOffline, workspaces: set[str]) -> None:
        """Say that an answer about these workspaces comes from the copy, how old that is, and whether it has them."""
        answer.offline, answer.stale_for = True, self._stale_for()
        answer.partial = not workspaces <= self.known.workspaces or None

    def of_others(self, claims: list[Claim], session: Session, pid: int | None) -> list[Claim]:
        """Leave out a session's own claims, and those of a `roger lock` that the process `pid` runs under."""
        roster, theirs = self.roster, []
        for claim in claims:
            holder = roster.sessions.get(addresses.session_of(claim.owner))
            if holder and roster.latest(holder) is session:
                continue
            lock = holder.profile.process if holder and holder.profile.harness == "lock" else None
            if not (lock and any(map(lock.same_as, lineage.ancestry(pid)))):
                theirs.append(claim)
        return theirs

    async def judge(self, session: Session, pid: int | None, folder: str, request: Edit) -> EditVerdict:
        """Allow an edit, or name the claim in its way. Holders hear of an edit that goes ahead in spite of them."""
        if self.settings.edit_guard == "off":
            return EditVerdict(allowed=True)
        files: dict[tuple[Workdir, str], list[str]] = {}  # by checkout, and its workspace
        for written in request.paths:
            file = os.path.join(os.path.realpath(folder), os.path.expanduser(written))
            for workdir in dict.fromkeys(self._checkout(path, session) for path in (file, os.path.realpath(file))):
                files.setdefault((workdir, await self._workspace(workdir, session)), []).append(file)
        verdict = await self._judge(session, pid, files)
        if not self.link.online:
            self.mark_offline(verdict, {workspace for _, workspace in files})
            verdict.reason = verdict.reason and f"{verdict.reason} {offline.caveat(verdict.stale_for)}"
        return verdict

    async def _judge(
        self, session: Session, pid: int | None, files: dict[tuple[Workdir, str], list[str]]
    ) -> EditVerdict:
        overlaps: dict[_Warning, Conflict] = {}
        for (workdir, workspace), paths in files.items():
            known = await self._claims_in(workspace, session)
            claims = self.of_others(known, session, pid)
            in_doubt = [claim for claim in known if claim.job and claim not in claims] if self._is_cut_off() else []
            for file in paths if claims or in_doubt else ():
                for conflict in conflicts(workdir, in_doubt, [file]):
                    return _stop_job(conflict)
                for conflict in conflicts(workdir, claims, [file]):
                    claim = conflict.claim
                    if self.settings.edit_guard == "strict" or self._shares_checkout(claim, workdir):
                        return self._stop(conflict, "Ask its holder, or work on something else.")
                    overlaps[session.id, claim.key, claim.fence, os.path.realpath(file)] = conflict
        return self._warn_once(session, overlaps)

    async def _claims_in(self, workspace: str, session: Session) -> list[Claim]:
        """List a workspace's path claims. The stream brings none of one where this host has no session, so ask."""
        if workspace not in self.known.workspaces and self.link.online:
            with suppress(RogerError, TimeoutError):
                async with asyncio.timeout(_ANSWER_SECONDS):
                    return (await self.roster.call(session, PATH_CLAIMS, PathClaimsQuery(workspace))).claims
        return self.last_known(workspace)

    def _stale_for(self) -> float | None:
        return None if self.known.at is None else max(self.clock() - self.known.at, 0)

    def _is_cut_off(self) -> bool:
        """Whether the coordinator has been away for so long that it may soon give this host's jobs to others."""
        return not self.link.online and (self._stale_for() or 0) >= limits.CUT_OFF_SECONDS

    def _warn_once(self, session: Session, overlaps: dict[_Warning, Conflict]) -> EditVerdict:
        if fresh := [warning for warning in overlaps if warning not in self._warned]:
            self._warned = dict(list(self._warned.items())[-_WARNINGS_KEPT:]) | dict.fromkeys(fresh, False)
            advice = "It works in another checkout, so expect a merge conflict. To go ahead, repeat the edit."
            return self._stop(overlaps[fresh[0]], advice)
        untold = {(c.claim.owner, warning[3]): c for warning, c in overlaps.items() if not self._warned[warning]}
        self._warned |= dict.fromkeys(overlaps, True)
        for conflict in untold.values():
            self.on_override(_override(session, conflict))
        return EditVerdict(allowed=True)

    def _shares_checkout(self, claim: Claim, workdir: Workdir) -> bool:
        return claim.host == self.settings.host_id and Workdir.of(claim.folder or "/").root == workdir.root

    def _checkout(self, file: str, session: Session) -> Workdir:
        found = Workdir.of(os.path.dirname(file))
        workdir = found if found.git_dir else session.workdir or found
        return Workdir(workdir.root, workdir.root, workdir.git_dir)

    async def _workspace(self, workdir: Workdir, session: Session) -> str:
        """Find the workspace whose claims apply in a checkout: the session's, in any checkout of its own project."""
        workspaces, home = self.roster.workspaces, session.workdir
        if home and home.root == workdir.root:
            return session.profile.workspace
        name = await workspaces.promptly(workdir, _ANSWER_SECONDS) or workdir.workspace
        is_own = home and name == (await workspaces.promptly(home, _ANSWER_SECONDS) or home.workspace)
        return session.profile.workspace if is_own else name

    def _stop(self, conflict: Conflict, advice: str) -> EditVerdict:
        claim = conflict.claim
        # With no ttl, a claim's end moves on while its holder is live, and no host is told of that.
        until = envelope.timestamp(claim.expires_at) if claim.expires_at.timestamp() > self.clock() else None
        terms = envelope.line({"key": claim.key, "note": claim.note, "until": until})
        reason = f"{conflict.path} is claimed by {claim.owner_alias}: {terms}. {advice}"
        return EditVerdict(allowed=False, reason=reason, claim=claim)


def _stop_job(conflict: Conflict) -> EditVerdict:
    reason = (
        f"{conflict.path} came with job {ids.short(conflict.claim.job or '')}, which may have gone to another. "
        "Stop, and end your turn: mail or a reminder comes once this host is in touch again."
    )
    return EditVerdict(allowed=False, reason=reason, claim=conflict.claim)


def _override(session: Session, conflict: Conflict) -> Outgoing:
    body = f"I am editing {conflict.path} in another checkout, in spite of your claim {conflict.claim.key}."
    data = {"notice": "claim_overridden"}
    send = Send(conflict.claim.owner, body, subject="From the edit guard", priority="quiet", data=data, id=ids.mint())
    return Outgoing(session=session.id, send=send)


def conflicts(workdir: Workdir | None, claims: list[Claim], paths: list[str]) -> list[Conflict]:
    """Find which of these claims covers each file, under any of its names."""
    spellings = [claim_paths.names(workdir, path) if workdir else [globs.normal_path(path)] for path in paths]
    every = dict.fromkeys(name for names in spellings for name in names if name not in ("", "."))
    covered: dict[str, list[int]] = {}
    for name, index in globs.covering(
        [c.glob for c in claims], every, claim_paths.folding(workdir) if workdir else None
    ):
        covered.setdefault(name, []).append(index)
    return [
        Conflict(path=names[0], claim=claims[index])
        for names in spellings
        for index in sorted({index for name in names for index in covered.get(name, ())})
    ]
