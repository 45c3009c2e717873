"""Which files count as changed, on real repositories and without a fleet."""

import asyncio
import os
import subprocess
from dataclasses import replace

import pytest

from roger_hostd.git import changes, commands
from roger_hostd.machine.workdirs import Workdir
from tests.rig.waiting import until
from tests.support.git import git, repository


@pytest.fixture
def repo(tmp_path):
    return repository(tmp_path / "app", "a", "b", "c", "src/d")


def begin(repo):
    """Begin a baseline, once the clock that dates files has moved past all that was written so far."""
    checkout = Workdir.of(str(repo))
    (probe := repo.parent / "probe").write_text("now")

    def later():
        baseline = changes.Baseline.begin(checkout)
        return baseline.at_ns > probe.stat().st_ctime_ns and baseline

    return until(later, "the next tick")


def status(repo):
    return asyncio.run(commands.status(str(repo)))


def snapshot(repo):
    return changes.Snapshot.of(str(repo), status(repo))


def deliver(repo):
    return begin(repo).completed(snapshot(repo))


def since(baseline, repo):
    return asyncio.run(changes.since(baseline, Workdir.of(str(repo)), status(repo)))


def commit(repo, *names, text="edited"):
    for name in names:
        (repo / name).write_text(text)
    git(repo, "add", *names)
    git(repo, "commit", "-m", text)


def test_committed_staged_modified_deleted_renamed_and_new_files_count_and_ignored_ones_do_not(repo):
    (repo / ".git/info/exclude").write_text("*.log")
    baseline = deliver(repo)
    commit(repo, "a")
    git(repo, "mv", "b", "moved")
    (repo / "c").unlink()
    (repo / "new/deep").mkdir(parents=True)
    for name in ("src/d", "new/deep/e", "run.log"):
        (repo / name).write_text("edited")
    assert since(baseline, repo) == ({"a", "b", "moved", "c", "src/d", "new/deep/e"}, set())


def test_what_was_dirty_counts_only_if_its_content_has_changed(repo):
    for name in ("a", "b", "src/d", "kept", "removed", "committed"):
        (repo / name).write_text("earlier work")
    (repo / "c").unlink()
    baseline = deliver(repo)
    git(repo, "stash", "--include-untracked")
    git(repo, "stash", "pop")
    commit(repo, "committed", text="earlier work")
    assert since(baseline, repo).own == set()
    (repo / "a").write_text("further work")
    git(repo, "checkout", "b")
    (repo / "removed").unlink()
    assert since(baseline, repo).own == {"a", "b", "removed"}


def test_an_edit_that_is_quicker_than_git_still_counts(repo):
    (repo / "a").write_text("earlier work")
    begun = begin(repo)
    (repo / "b").write_text("at once")
    (repo / "src/d").unlink()
    assert since(begun.completed(snapshot(repo)), repo).own == since(begun, repo).own == {"b", "src/d"}


@pytest.mark.parametrize("update", [("rebase", "main"), ("merge", "main"), ("pull", "--rebase", ".", "main")])
def test_what_a_rebase_or_a_merge_brings_in_is_counted_apart(repo, tmp_path, update):
    git(repo, "worktree", "add", "-b", "side", tree := tmp_path / "tree")
    commit(tree, "c", text="before the task")
    baseline = deliver(tree)
    commit(repo, "b")
    commit(tree, "a")
    git(tree, *update)
    assert since(baseline, tree) == ({"a"}, {"b"})


@pytest.mark.parametrize("update", ["rebase", "merge"])
def test_a_resolved_conflict_is_the_owners_work(repo, tmp_path, update):
    git(repo, "worktree", "add", "-b", "side", tree := tmp_path / "tree")
    commit(tree, "a", text="before the task")
    baseline = deliver(tree)
    commit(repo, "a", "b")
    with pytest.raises(subprocess.CalledProcessError):
        git(tree, update, "main")
    assert status(tree).dirty >= {"a"}
    (tree / "a").write_text("resolved")
    git(tree, "add", "a")
    git(tree, "-c", "core.editor=true", update, "--continue")
    assert since(baseline, tree) == ({"a"}, {"b"})


def test_without_a_reflog_every_difference_counts(repo):
    git(repo, "checkout", "-b", "other")
    commit(repo, "b")
    git(repo, "checkout", "main")
    baseline = deliver(repo)
    git(repo, "merge", "other")
    git(repo, "reflog", "expire", "--expire=all", "--all")
    assert since(baseline, repo) == ({"b"}, set())


def test_a_starting_commit_that_is_gone_gives_no_answer(repo):
    baseline = replace(deliver(repo), commit="f" * 40)
    with pytest.raises(commands.NoAnswer):
        since(baseline, repo)


def test_an_empty_repository_and_its_first_commit(tmp_path):
    git(tmp_path, "init", "-b", "main", repo := tmp_path / "empty")
    (repo / "earlier").write_text("earlier")
    assert status(repo) == commands.Status("main", None, {"earlier"})
    begun, baseline = begin(repo), deliver(repo)
    commit(repo, "first")
    assert since(baseline, repo).own == since(begun.completed(snapshot(repo)), repo).own == {"first"}


def test_a_worktree_that_was_made_for_the_task(repo, tmp_path):
    baseline = deliver(repo)
    git(repo, "worktree", "add", "--detach", tree := tmp_path / "tree")
    commit(tree, "a")
    assert since(baseline.of_worktree(Workdir.of(str(tree))), tree).own == {"a"}


def test_a_nested_repository_counts_by_its_commit_and_a_pipe_is_not_opened(repo):
    inner = repository(repo / "inner", "x")
    (repo / "a").unlink()
    os.mkfifo(repo / "a")
    baseline = deliver(repo)
    assert since(baseline, repo).own == set()
    commit(inner, "x")
    assert since(baseline, repo).own == {"inner"}


def test_git_runs_nothing_that_the_config_names_and_leaves_the_index_alone(repo, tmp_path):
    (program := repo / ".git/hooks/post-index-change").write_text(f"#!/bin/sh\ntouch {tmp_path}/ran\ncat\n")
    program.chmod(0o755)
    (repo / ".git/info/attributes").write_text("a filter=one\nb filter=T.wo\n")
    for key in ("core.fsmonitor", "filter.one.clean", "filter.T.wo.process"):
        git(repo, "config", key, str(program))
    git(repo, "config", "filter.one.required", "true")
    for name in "ab":
        os.utime(repo / name, (1, 1))
    index = (repo / ".git/index").stat()
    assert status(repo).dirty == set()
    assert not (tmp_path / "ran").exists()
    assert (repo / ".git/index").stat().st_ino == index.st_ino
