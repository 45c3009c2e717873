import os
import subprocess

import pytest

from tests.rig import programs
from tests.rig.tmux import Tmux
from tests.support.fleet import ROGER


def test_bash_completes_commands_actions_options_and_paths(tmp_path, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")  # which argparse heeds from Python 3.14 on
    (tmp_path / "laptop.json").touch()
    script = subprocess.check_output([ROGER, "completion", "bash"], text=True)

    def complete(*words):
        line = " ".join(f"'{word}'" for word in ("roger", *words))
        ask = f'{script}\nCOMP_WORDS=({line}); COMP_CWORD={len(words)}; _shtab_roger; echo "${{COMPREPLY[*]}}"'
        return subprocess.check_output(["bash", "-c", ask], cwd=tmp_path, text=True).split()

    assert complete("bo") == ["board"]
    assert complete("room", "j") == ["join"]
    assert complete("host", "rev") == ["revoke"]
    assert complete("room", "history", "dev", "--b") == ["--before"]
    assert complete("send", "bob", "--ta") == ["--task"]
    assert complete("completion", "z") == ["zsh"]
    assert complete("send", "--priority", "q") == ["quiet"]
    assert complete("hostd", "lap") == complete("board", "--config", "lap") == ["laptop.json"]


@pytest.mark.extended
def test_fish_and_zsh_complete_too(tmp_path):
    for shell in ("fish", "zsh"):
        (tmp_path / shell).write_bytes(subprocess.check_output([ROGER, "completion", shell]))
    for line, word in (("bo", "board"), ("room j", "join"), ("room history dev --b", "--before")):
        ask = f"source {tmp_path}/fish; complete -C 'roger {line}'"
        environment = {"HOME": str(tmp_path), "PATH": os.path.dirname(ROGER)}
        assert (
            subprocess.check_output([programs.path("fish"), "-c", ask], env=environment, text=True).split()[0] == word
        )
    with Tmux() as tmux:
        pane = tmux.open([programs.path("zsh"), "-f"], cwd=tmp_path, env={"HOME": str(tmp_path), "PATH": os.defpath})
        tmux.run("send-keys", "-l", "-t", pane.id, "source ./zsh\rroger room j\tdev --js\t")
        pane.wait_for("roger room join dev --json")
