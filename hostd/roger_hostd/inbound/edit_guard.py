"""Finds whose claims are in the way of an edit or a commit, by the copy that the stream keeps current."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field

from roger_contract import addresses, envelope, globs, ids, limits, offline
from roger_contract.models.claims import Claim, Conflict, Edit, EditVerdict
from roger_contract.models.link import Outgoing
from roger_contract.models.messages import Send
from roger_contract.settings import HostSettings
from roger_hostd.inbound.intake import Intake
from roger_hostd.machine import claim_paths, lineage
from roger_hostd.machine.workdirs import Workdir
from roger_hostd.sessions.session import Session

_WORKSPACE_SECONDS = 0.5


@dataclass
class EditGuard:
    settings: HostSettings
    intake: Intake
    on_override: Callable[[Outgoing], None]  # with the message that tells the holder
    # For a session, a claim's key and fence, and a file: whether it has gone ahead since it was warned.
    _warned: dict[tuple[str, str, int, str], bool] = field(default_factory=dict)

    def last_known(self) -> list[Claim]:
        """List the path claims as last heard. Offline, nothing else says that one's time has run out."""
        now, is_current = self.intake.clock(), self.intake.link.online
        return [c for c in self.intake.claims if is_current or not c.ttl or c.expires_at.timestamp() > now]

    def stale_for(self) -> float | None:
        return None if self.intake.claims_at is None else max(self.intake.clock() - self.intake.claims_at, 0)

    def of_others(self, claims: list[Claim], session: Session, pid: int | None) -> list[Claim]:
        """Leave out a session's own claims, and those of a `roger lock` that the process `pid` runs under."""
        roster, theirs = self.intake.roster, []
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
        known = self.last_known()
        claims = self.of_others(known, session, pid)
        in_doubt = [claim for claim in known if claim.job and claim not in claims] if self._is_cut_off() else []
        overlaps: dict[tuple[str, str, int, str], Conflict] = {}
        for written in request.paths if claims or in_doubt else ():
            file = os.path.join(os.path.realpath(folder), os.path.expanduser(written))
            for workdir in dict.fromkeys(self._checkout(path, session) for path in (file, os.path.realpath(file))):
                workspace = await self._workspace(workdir, session)
                for conflict in conflicts(workdir, [c for c in in_doubt if c.workspace == workspace], [file]):
                    return self._stop_job(conflict)
                for conflict in conflicts(workdir, [c for c in claims if c.workspace == workspace], [file]):
                    claim = conflict.claim
                    if self.settings.edit_guard == "strict" or self._shares_checkout(claim, workdir):
                        return self._stop(conflict, "Ask its holder, or work on something else.")
                    overlaps[session.id, claim.key, claim.fence, os.path.realpath(file)] = conflict
        return self._warn_once(session, overlaps)

    def _is_cut_off(self) -> bool:
        """Whether the coordinator has been away for so long that it may soon give this host's jobs to others."""
        return not self.intake.link.online and (self.stale_for() or 0) >= limits.CUT_OFF_SECONDS

    def _stop_job(self, conflict: Conflict) -> EditVerdict:
        reason = (
            f"{conflict.path} came with job {ids.short(conflict.claim.job or '')}, which may have gone to another. "
            "Stop, and end your turn: mail or a reminder comes once this host is in touch again."
        )
        return self._verdict(EditVerdict(allowed=False, reason=reason, claim=conflict.claim))

    def _warn_once(self, session: Session, overlaps: dict[tuple[str, str, int, str], Conflict]) -> EditVerdict:
        fences = {claim.fence for claim in self.intake.claims}
        self._warned = {warning: went_ahead for warning, went_ahead in self._warned.items() if warning[2] in fences}
        if fresh := [warning for warning in overlaps if warning not in self._warned]:
            self._warned |= dict.fromkeys(fresh, False)
            advice = "It works in another checkout, so expect a merge conflict. To go ahead, repeat the edit."
            return self._stop(overlaps[fresh[0]], advice)
        untold = {(c.claim.owner, warning[3]): c for warning, c in overlaps.items() if not self._warned[warning]}
        self._warned |= dict.fromkeys(overlaps, True)
        for conflict in untold.values():
            self.on_override(_override(session, conflict))
        return self._verdict(EditVerdict(allowed=True))

    def _shares_checkout(self, claim: Claim, workdir: Workdir) -> bool:
        return claim.host == self.settings.host_id and Workdir.of(claim.folder or "/").root == workdir.root

    def _checkout(self, file: str, session: Session) -> Workdir:
        found = Workdir.of(os.path.dirname(file))
        workdir = found if found.git_dir else session.workdir or found
        return Workdir(workdir.root, workdir.root, workdir.git_dir)

    async def _workspace(self, workdir: Workdir, session: Session) -> str:
        """Find the workspace whose claims apply in a checkout: the session's, in any checkout of its own project."""
        workspaces, home = self.intake.roster.workspaces, session.workdir
        if home and home.root == workdir.root:
            return session.profile.workspace
        name = await workspaces.promptly(workdir, _WORKSPACE_SECONDS) or workdir.workspace
        is_own = home and name == (await workspaces.promptly(home, _WORKSPACE_SECONDS) or home.workspace)
        return session.profile.workspace if is_own else name

    def _stop(self, conflict: Conflict, advice: str) -> EditVerdict:
        claim = conflict.claim
        terms = envelope.line({"key": claim.key, "note": claim.note, "until": envelope.timestamp(claim.expires_at)})
        reason = f"{conflict.path} is claimed by {claim.owner_alias}: {terms}. {advice}"
        return self._verdict(EditVerdict(allowed=False, reason=reason, claim=claim))

    def _verdict(self, verdict: EditVerdict) -> EditVerdict:
        if not self.intake.link.online:
            verdict.offline, verdict.stale_for = True, self.stale_for()
            verdict.reason = verdict.reason and f"{verdict.reason} {offline.caveat(verdict.stale_for)}"
        return verdict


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
