"""Commits that are not pushed, where the next owner is not known yet."""

import pytest

from roger_hostd.api.methods import stamps
from tests.support.git import git, repository


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setattr(stamps, "TASK_SECONDS", 10)
    monkeypatch.setattr(stamps, "RESULT_SECONDS", 10)
    return repository(tmp_path / "app", "a.py")


def test_a_job_gets_a_caution_only_if_a_member_is_on_another_host(team, repo):
    author, commit = team.fleet.agent("author", cwd=str(repo)), git(repo, "rev-parse", "HEAD")[:8]
    near = team.worker("near", host="a")
    assert author.send("+work", "first").cautions is None
    assert "handover" not in near.take()[0]
    far = team.worker("far")
    [caution] = author.send("+work", "second").cautions
    assert f"Commit {commit} is not pushed, so a member of +work@app on the host b cannot" in caution.message
    assert far.take()[0]["handover"]["advice"].startswith(f"Not pushed when sent: {commit} (host a).")


@pytest.mark.parametrize("to", ["+merge", "far"])
def test_a_result_gets_a_caution_if_a_task_on_another_host_waits_for_it(team, repo, to):
    near, far = team.worker("near", host="a", cwd=str(repo)), team.worker("far", queue="merge")
    first = team.job()
    team.job(to=to, after=[first])
    near.take()
    (repo / "a.py").write_text("done")
    result = near.reply(first, "Done", move="result")
    assert "may run on the host b" in result.cautions[0].message
    assert team.lead.read(result.id).git.files == ["a.py"]
    assert f"{git(repo, 'rev-parse', 'HEAD')[:8]} (host a)" in far.take()[0]["handover"]["advice"]
