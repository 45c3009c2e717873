"""Decides whether an edit may go ahead, by the copy of the path claims that the stream keeps current."""

import os
from dataclasses import dataclass, field

from roger_contract import addresses, envelope, globs
from roger_contract.models.claims import Claim, Edit, EditVerdict
from roger_contract.settings import HostSettings
from roger_hostd.inbound.intake import Intake
from roger_hostd.machine.workdirs import Workdir
from roger_hostd.sessions.session import Session


@dataclass
class EditGuard:
    settings: HostSettings
    intake: Intake
    _warned: set[tuple[str, str, int, str]] = field(default_factory=set)

    def judge(self, session: Session, folder: str, request: Edit) -> EditVerdict:
        """Allow an edit, or name the claim in its way. While offline it allows all, since the copy may be stale."""
        claims = [claim for claim in self.intake.claims if addresses.session_of(claim.owner) != session.id]
        if self.settings.edit_guard == "off" or not self.intake.link.online:
            return EditVerdict(allowed=True)
        fences = {claim.fence for claim in self.intake.claims}
        self._warned = {warning for warning in self._warned if warning[2] in fences}
        warning = None
        for written in request.paths if claims else ():
            file = os.path.realpath(os.path.join(folder, os.path.expanduser(written)))
            workdir, workspace = _workdir_of(file, session)
            path, comparison = workdir.relative(file), globs.Comparison()
            for claim in claims:
                if not (path and claim.workspace == workspace and comparison.covers(claim.key, path)):
                    continue
                if self.settings.edit_guard == "strict" or self._shares_checkout(claim, workdir):
                    return _stop(path, claim, "Ask its holder, or work on something else.")
                if (once := (session.id, claim.key, claim.fence, file)) not in self._warned:
                    self._warned.add(once)
                    advice = "It works in another checkout, so expect a merge conflict. To go ahead, repeat the edit."
                    warning = warning or _stop(path, claim, advice)
        return warning or EditVerdict(allowed=True)

    def _shares_checkout(self, claim: Claim, workdir: Workdir) -> bool:
        return claim.host == self.settings.host_id and Workdir.of(claim.folder or "/").root == workdir.root


def _workdir_of(file: str, session: Session) -> tuple[Workdir, str]:
    """Find the checkout that a file is in, and the workspace whose claims apply there."""
    workdir, home = Workdir.of(os.path.dirname(file)), session.workdir
    if home and not workdir.git_dir:
        return home, session.profile.workspace
    return workdir, session.profile.workspace if home and home.workspace == workdir.workspace else workdir.workspace


def _stop(path: str, claim: Claim, advice: str) -> EditVerdict:
    terms = envelope.line({"key": claim.key, "note": claim.note, "until": envelope.timestamp(claim.expires_at)})
    return EditVerdict(
        allowed=False, reason=f"{path} is claimed by {claim.owner_alias}: {terms}. {advice}", claim=claim
    )
