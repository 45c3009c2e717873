"""What the daemon stamps on a result."""

from tests.support.git import git, repository


def test_a_result_names_the_branch_and_commit_that_git_has(fleet, tmp_path):
    repo = repository(tmp_path / "app", "a.py")
    lead, worker = fleet.agent("lead"), fleet.agent("worker", cwd=str(repo))
    task = lead.send("worker", "Fix it", task=True).id
    git(repo, "checkout", "-b", "fix")
    assert lead.read(worker.reply(task, move="ack").id).git is None
    facts = lead.read(worker.reply(task, "Done", move="result", branch="main", commit="f" * 40).id).git
    assert (facts.branch, facts.commit) == ("fix", git(repo, "rev-parse", "HEAD"))
