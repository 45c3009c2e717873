import pytest

from tests.ops.user import User


@pytest.fixture
def user(own_home, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))  # so that no harness of this machine is run
    monkeypatch.chdir(tmp_path)
    return User(own_home, monkeypatch, capsys)
