import resource

import pytest

from tests.hostile import target as targets


@pytest.fixture(scope="module")
def shared_target(tmp_path_factory, postgres):
    with targets.running(tmp_path_factory.mktemp("target"), postgres) as running:
        yield running


@pytest.fixture
def target(shared_target):
    with shared_target.unharmed():
        yield shared_target


@pytest.fixture
def many_descriptors():
    before = soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 4096)), hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, before)
