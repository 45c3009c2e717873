"""An install counts only once it has finished."""

import pytest

from tests.rig import programs


def test_a_broken_install_is_done_again_and_a_finished_one_is_not(tmp_path, monkeypatch):
    attempts = []

    def install(program, folder):
        (folder / "bin").mkdir(parents=True, exist_ok=True)
        (folder / "bin/tmux").touch()
        attempts.append(folder)
        if len(attempts) == 1:
            raise RuntimeError("the network went away")

    monkeypatch.setattr(programs, "TOOLS", tmp_path)
    monkeypatch.setattr(programs, "_install", install)
    path = programs.path.__wrapped__  # Uncached, so that no other test is handed this copy.
    with pytest.raises(RuntimeError):
        path("tmux")
    assert path("tmux") == path("tmux") == tmp_path / "tmux/bin/tmux"
    assert len(attempts) == 2
