import pytest

from tests.adapters.hooks.fixtures import codex_program, replay
from tests.versions.release import Release

__all__ = ["codex_program", "replay"]


@pytest.fixture(scope="session")
def compatible(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("compatible"), oldest=1)


@pytest.fixture(scope="session")
def breaking(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("breaking"), oldest=2)


@pytest.fixture
def host(fleet):
    return fleet.host("a")
