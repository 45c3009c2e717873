import os
import subprocess
import sys

import pytest

from tests.ops.command import roger
from tests.rig.waiting import until
from tests.support.fleet import ROGER
from tests.support.git import command, git, repository

SHELL = '#!/bin/sh\necho "$(basename "$0")" > ran\nexit 0\n'
PYTHON = f"#!{sys.executable}\nimport os, sys\nprint(os.path.basename(sys.argv[0]), file=open('ran', 'w'))\n"


@pytest.fixture
def repo(tmp_path):
    return repository(tmp_path / "app", "src/a.py", "README.md")


@pytest.fixture
def holder(fleet, repo):
    agent = fleet.agent("holder", cwd=str(repo))
    agent.claim(["path:src"])
    until(lambda: agent.host.parts.known_claims.claims, "the streamed copy")
    return agent


def commit(folder, name, *wrapper, **variables):
    with open(folder / name, "a") as file:
        file.write("more")
    arguments = [*wrapper, *command(folder, "commit", "-m", "x", name)]
    pipes = {"stdin": subprocess.DEVNULL, "capture_output": True}
    return subprocess.run(arguments, cwd=folder, env=os.environ | variables, text=True, check=False, **pipes)


def files(folder):
    found = (path for path in folder.rglob("*") if "hooks" in str(path.relative_to(folder)) or "roger" in path.name)
    return {path: (path.lstat().st_mode, path.is_file() and path.read_bytes()) for path in found}


def test_a_commit_under_a_claim_is_refused_for_as_long_as_the_daemon_knows(fleet, holder, repo, tmp_path):
    assert holder.host.roger("install", "git", cwd=repo / "src").returncode == 0
    git(repo, "worktree", "add", tmp_path / "tree")
    for folder in (repo, tmp_path / "tree"):
        assert "claimed by holder@app" in commit(folder, "src/a.py").stderr
    assert commit(repo, "README.md").returncode == 0
    assert commit(repo, "src/a.py", ROGER_WILCO_SESSION=holder.id).returncode == 0
    fleet.stop_coordinator()
    done = commit(repo, "src/a.py")
    assert (done.returncode, "own copy" in done.stderr) == (1, True)
    holder.host.stop()
    done = commit(repo, "src/a.py")
    assert (done.returncode, done.stderr) == (0, "")


def test_a_rename_counts_but_a_merge_and_ones_own_lock_do_not(holder, repo):
    git(repo, "checkout", "-b", "theirs")
    commit(repo, "src/a.py")
    git(repo, "checkout", "main")
    holder.host.roger("install", "git", cwd=repo)
    git(repo, "merge", "--no-ff", "--no-commit", "theirs")
    git(repo, "commit", "-m", "merge")
    lock = (ROGER, "lock", "path:README.md", "--config", holder.host.config, "--")
    assert commit(repo, "README.md", *lock).returncode == 0
    git(repo, "mv", "src/a.py", "b.py")
    with pytest.raises(subprocess.CalledProcessError):
        git(repo, "commit", "-m", "move")


@pytest.mark.parametrize("kind", ["shell", "python", "link", "hooksPath"])
def test_the_hook_that_was_there_runs_on_and_is_put_back(holder, repo, kind):
    hook = repo / (".githooks" if kind == "hooksPath" else ".git/hooks") / "pre-commit"
    hook.parent.mkdir(exist_ok=True)
    if kind == "hooksPath":
        git(repo, "config", "core.hooksPath", ".githooks")
    if kind == "link":
        hook.symlink_to("../../lint.sh")
    hook.write_text(PYTHON if kind == "python" else SHELL)
    hook.chmod(0o750)
    before, host = files(repo), holder.host
    assert host.json("install", "git", "--dry-run", cwd=repo)["harnesses"][0]["changed"]
    assert files(repo) == before
    assert [host.json("install", "git", cwd=repo)["harnesses"][0]["changed"] for _ in range(2)] == [True, False]
    assert (commit(repo, "src/a.py").returncode, commit(repo, "README.md").returncode) == (1, 0)
    assert (repo / "ran").read_text() == "pre-commit\n"
    assert host.roger("uninstall", "git", cwd=repo).returncode == 0
    assert files(repo) == before


def test_a_folder_of_hooks_that_is_shared_checks_only_where_it_was_asked_to(holder, repo, tmp_path):
    git(tmp_path, "clone", repo, "second")
    git(repo, "config", "--global", "core.hooksPath", tmp_path / "hooks")
    second = tmp_path / "second"
    holder.host.roger("install", "git", cwd=repo)
    assert [commit(folder, "src/a.py").returncode for folder in (repo, second)] == [1, 0]
    holder.host.roger("install", "git", cwd=second)
    holder.host.roger("uninstall", cwd=repo)
    assert [commit(folder, "src/a.py").returncode for folder in (repo, second)] == [0, 1]


def test_outside_a_repository_it_says_so(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    done = roger("install", "git")
    assert (done.returncode, "inside a repository" in done.stderr) == (1, True)
