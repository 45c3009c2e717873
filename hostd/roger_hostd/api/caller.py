"""Who is behind a request on the socket. Every method is given one of these."""

from dataclasses import dataclass
from typing import TypeVar

from roger_contract import versions
from roger_contract.models.local import Address
from roger_contract.operations import Operation
from roger_hostd.host import Host
from roger_hostd.machine.workdirs import Workdir
from roger_hostd.sessions.session import Runtime, Session

R = TypeVar("R")


@dataclass
class SocketCaller:
    """The session that a connection acts for, and where its client runs."""

    host: Host
    connection: Runtime
    greeted: Session
    workdir: Workdir | None
    workspace: str | None  # where a script or a person stands at the moment, if not in their own
    follow: list[int] | None
    peer: versions.Peer

    @property
    def session(self) -> Session:
        if self.follow and (followed := self.host.roster.by_any_process(self.follow)):
            self.greeted = followed
        self.greeted = self.host.roster.latest(self.greeted)
        return self.greeted

    @property
    def checkout(self) -> Workdir | None:
        """The repository that it stands in, or else the folder that its session works in."""
        return self.workdir if self.workdir and self.workdir.git_dir else self.session.workdir or self.workdir

    async def forward(self, operation: Operation[..., R], request: object) -> R:
        await self.host.reporter.caught_up()
        return await self.host.roster.call(self.session, operation, request, self.workspace)

    def address(self) -> Address:
        session = self.session
        return Address(
            address=self.host.roster.address(session),
            alias=session.profile.alias,
            workspace=session.profile.workspace,
            session=session.id,
            kind=session.profile.kind,
            evidence=session.evidence,
            online=self.host.link.online,
            protocol=versions.PROTOCOL,
        )
