import subprocess

from tests.support.fleet import ROGER


def test_bash_completes_commands_actions_and_options():
    script = subprocess.check_output([ROGER, "completion", "bash"], text=True)

    def complete(*words):
        line = " ".join(f"'{word}'" for word in ("roger", *words))
        ask = f'{script}\nCOMP_WORDS=({line}); COMP_CWORD={len(words)}; _roger; echo "${{COMPREPLY[*]}}"'
        return subprocess.check_output(["bash", "-c", ask], text=True).split()

    assert complete("bo") == ["board"]
    assert complete("room", "j") == ["join"]
    assert complete("host", "rev") == ["revoke"]
    assert complete("room", "history", "dev", "--b") == ["--before"]
    assert complete("send", "bob", "--ta") == ["--task"]
    assert complete("completion", "z") == ["zsh"]
