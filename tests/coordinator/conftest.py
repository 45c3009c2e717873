from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.fixture
def person(fleet):
    return fleet.host("a").client(person=True, workspace="app")


@pytest.fixture
def pool():
    with ThreadPoolExecutor(3) as threads:
        yield threads
