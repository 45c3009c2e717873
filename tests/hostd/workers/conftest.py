from contextlib import closing

import pytest

from tests.support.workers import RealSite, Site


@pytest.fixture
def site(fleet, monkeypatch):
    with closing(Site(fleet, monkeypatch)) as made:
        yield made


@pytest.fixture
def real(fleet):
    with closing(RealSite(fleet)) as made:
        yield made
