import pytest

from roger_contract import notification_pace
from roger_contract.models.local import Hello
from roger_coordinator.attention import channels


@pytest.fixture
def me(fleet):
    return fleet.host("a").client(Hello(person=True, workspace="app"))


@pytest.fixture(autouse=True)
def short_pauses(monkeypatch):
    monkeypatch.setattr(notification_pace, "pause", lambda entries, failures: 0.05)
    monkeypatch.setattr(channels, "_RETRY_SECONDS", 0.5)
