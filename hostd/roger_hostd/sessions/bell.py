"""A session's doorbell, as its profile stores it."""

from dataclasses import dataclass, replace

from roger_contract.models.doorbell import Pane
from roger_contract.models.link import RingOutcome
from roger_hostd.machine.processes import Process


@dataclass(frozen=True)
class Program:
    process: Process
    name: str
    executable: str
    tty: int  # its terminal's device number


@dataclass(frozen=True)
class Bell:
    pane: Pane
    program: Program
    prompt: str | None = None
    is_hooked: bool = False
    rung: tuple[str, ...] = ()  # the marks of deliveries that it has rung for, and that are still unread
    nudged: tuple[str, ...] = ()  # message IDs
    last_outcome: RingOutcome | None = None

    def is_in(self, pane: Pane) -> bool:
        return replace(pane, program=self.pane.program, workspace=self.pane.workspace) == self.pane
