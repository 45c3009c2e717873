import json

import pytest

from tests.ops.trust.conftest import admin, secure  # noqa: F401 (fixtures)
from tests.rig import rust


@pytest.fixture(scope="session")
def built():
    """The crate's programs by name. It is built before any test's HOME takes the place of the real one."""
    targets = ["--bins", "--examples", "--test", "fleet"]
    done = rust.cargo("build", *targets, "--message-format=json-render-diagnostics", capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    artifacts = map(json.loads, done.stdout.splitlines())
    return {made["target"]["name"]: made["executable"] for made in artifacts if made.get("executable")}


@pytest.fixture
def bare_config(fleet, secure):  # noqa: F811
    """The config of a host that has joined over HTTPS, under the fleet's private CA, and runs no daemon."""
    config = fleet.folder / "bare" / "host.json"
    secure("join", secure.invite("bare"), "--config", config)
    assert json.loads(config.read_text())["coordinatorUrl"].startswith("https:")
    return config
