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
    last_session: Session  # `session` has the current one
    workdir: Workdir | None
    workspace: str | None  # that of a script's or a person's current folder, if it is not their own
    follow: list[int] | None  # processes whose current session it acts for
    peer: versions.Peer
    pid: int | None  # the client's process
    is_command: bool  # it soon exits, and acts for the script that ran it
    is_onlooker: bool = False  # it must leave no trace, and its session may not be on the roster

    @property
    def session(self) -> Session:
        """The session that it acts for. After a clear, that is the successor."""
        if self.follow and (followed := self.host.roster.by_any_process(self.follow)):
            self.last_session = followed
        self.last_session = self.host.roster.latest(self.last_session)
        return self.last_session

    @property
    def current_workspace(self) -> str:
        return self.workspace or self.session.profile.workspace

    @property
    def checkout(self) -> Workdir | None:
        """The repository that the client runs in, or else the folder that its session works in."""
        return self.workdir if self.workdir and self.workdir.git_dir else self.session.workdir or self.workdir

    async def forward(self, operation: Operation[..., R], request: object) -> R:
        """Pass a request on to the coordinator, once that has been told what was delivered here."""
        await self.host.reporter.caught_up()
        if self.is_onlooker:
            workspace, user = self.current_workspace, self.host.settings.user
            return await self.host.link.call(operation, request, self.session.id, workspace, onlooker=user)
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
