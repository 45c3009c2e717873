import pytest

from roger_contract.models.local import Hello


@pytest.fixture
def me(fleet):
    return fleet.host("a").client(Hello(person=True, workspace="app"))
