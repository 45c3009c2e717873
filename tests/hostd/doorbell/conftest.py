import pytest

from tests.hostd.doorbell.terminal_agent import TerminalAgent
from tests.rig.tmux import Tmux


@pytest.fixture
def tmux():
    with Tmux() as server:
        yield server


@pytest.fixture
def shell(fleet, tmux, tmp_path):
    """A pane that runs no agent yet."""
    return TerminalAgent(fleet.host("b"), tmux, tmp_path / "project")


@pytest.fixture
def agent(shell):
    return shell.start().register()
