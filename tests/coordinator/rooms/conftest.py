import pytest


@pytest.fixture
def carol(fleet):
    return fleet.agent("carol", host="b")


@pytest.fixture
def room(alice, bob, carol, person):
    """#dev, with three agents and a person. Call it to change its settings."""
    for member in (alice, bob, carol, person):
        member.room_join("dev")
    return lambda **settings: bob.room_set("dev", **settings)
