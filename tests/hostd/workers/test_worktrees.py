"""Workers' worktrees, on real git and with no fleet."""

import asyncio
import os
import shutil
from pathlib import Path

import pytest

from roger_contract.errors import RogerError
from roger_hostd.machine.workdirs import Workdir
from roger_hostd.workers.worktrees import Worktree, safe_name
from tests.rig import programs
from tests.support.git import git, repository


@pytest.fixture
def checkout(tmp_path):
    return repository(tmp_path.resolve() / "app", "README.md")


def made(folder, alias="w"):
    workdir = Workdir.of(str(folder))
    tree = Worktree.of(workdir, alias, str(programs.path("git")))
    asyncio.run(tree.make(workdir, os.environ))
    return tree


def commit(folder):
    git(folder, "commit", "--allow-empty", "-m", "Work")


def edit(tree):
    Path(tree.path, "README.md").write_text("changed")


def add_a_file_that_status_hides(tree):
    git(tree.path, "config", "status.showUntrackedFiles", "no")
    Path(tree.path, "new.txt").touch()


def commit_with_no_branch(tree):
    git(tree.path, "switch", "--detach")
    commit(tree.path)


def commit_on_another_branch(tree):
    git(tree.path, "switch", "-c", "feature")
    commit(tree.path)


def commit_and_look_away(tree):
    commit(tree.path)
    git(tree.path, "switch", "--detach", "main")


def commit_for_another_worker(tree):
    commit(tree.path)
    git(made(tree.repository, "other").path, "merge", tree.branch)


def commit_and_lose_the_folder(tree):
    commit(tree.path)
    shutil.rmtree(tree.path)


def lock(tree):
    git(tree.path, "worktree", "lock", tree.path)


@pytest.mark.parametrize(
    ("work", "why"),
    [
        (edit, "1 file is not committed"),
        (add_a_file_that_status_hides, "1 file is not committed"),
        (commit_with_no_branch, "1 commit is not merged"),
        (commit_on_another_branch, "1 commit is not merged"),
        (commit_and_look_away, "1 commit is not merged"),
        (commit_for_another_worker, "1 commit is not merged"),
        (commit_and_lose_the_folder, "1 commit is not merged"),
        (lock, "locked"),
    ],
)
def test_work_is_never_removed(checkout, work, why):
    work(tree := made(checkout))
    existed = tree.exists()
    assert why in asyncio.run(tree.remove())
    assert (tree.exists(), bool(git(checkout, "branch", "--list", tree.branch))) == (existed, True)


def test_a_worktree_whose_folder_was_deleted_comes_back_with_its_commits(checkout):
    commit_and_lose_the_folder(made(checkout))
    assert git(made(checkout).path, "log", "-1", "--format=%s") == "Work"


def test_a_worker_of_a_worker_starts_from_that_ones_commit_and_beside_its_folder(checkout):
    commit((lead := made(checkout, "lead")).path)
    second = made(lead.path, "second")
    assert Path(second.path).parent == Path(lead.path).parent
    assert git(second.path, "rev-parse", "HEAD") == git(lead.path, "rev-parse", "HEAD")


def test_a_repository_with_no_commit_is_named(tmp_path):
    git(tmp_path, "init")
    with pytest.raises(RogerError, match="has no commit"):
        made(tmp_path)


def test_no_alias_means_anything_to_git_tmux_or_the_file_system(checkout):
    aliases = ["a..b", "a.lock", "a.", "a.b", "a_b", "_..", "é", "è", "0", "head"]
    names = list(map(safe_name, aliases))
    assert len(set(names)) == len(aliases)
    for name in names:
        assert name.isascii()
        assert name.replace("-", "_").isidentifier() or name.isdecimal()
        git(checkout, "check-ref-format", f"refs/heads/roger/{name}")
