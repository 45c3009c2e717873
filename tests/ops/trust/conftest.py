import pytest

from tests.ops.trust.admin import Admin


@pytest.fixture
def admin(fleet, capfd):
    running = Admin(fleet, capfd)
    yield running
    running.close()


@pytest.fixture
def secure(admin):
    """The `admin` of a coordinator that has a private CA."""
    admin.reconfigure(tls="private", publicUrl=admin.https_url)
    return admin
