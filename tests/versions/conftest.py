import pytest

from roger_contract import versions
from tests.adapters.hooks.fixtures import codex_program, replay
from tests.versions.release import NEXT, Release

__all__ = ["codex_program", "replay"]


@pytest.fixture(scope="session")
def compatible(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("compatible"), oldest=versions.PROTOCOL)


@pytest.fixture(scope="session")
def breaking(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("breaking"), oldest=NEXT)


@pytest.fixture
def host(fleet):
    return fleet.host("a")
