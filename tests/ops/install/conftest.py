import pytest

from tests.ops.install.user import User


@pytest.fixture
def user(own_home, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.chdir(tmp_path)
    return User(own_home, monkeypatch, capsys)
