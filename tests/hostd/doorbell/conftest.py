import pytest

from tests.hostd.doorbell.desk import Desk
from tests.rig.tmux import Tmux


@pytest.fixture
def tmux():
    with Tmux() as server:
        yield server


@pytest.fixture
def shell(fleet, tmux, tmp_path):
    """A pane that runs no agent yet."""
    return Desk(fleet.host("b"), tmux, tmp_path / "desk")


@pytest.fixture
def desk(shell):
    return shell.start().register()
