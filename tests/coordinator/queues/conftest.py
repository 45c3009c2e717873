import pytest

from tests.coordinator.queues.team import Team


@pytest.fixture
def team(fleet):
    return Team(fleet)
