import pytest

from roger_hostd.machine.workdirs import Workdir
from tests.rig.waiting import until
from tests.support.failures import refused
from tests.support.git import git


@pytest.fixture
def repo(tmp_path):
    folder = tmp_path / "My Clone"
    (folder / "src" / "v1.2").mkdir(parents=True)
    git(folder, "init", "-b", "feature/x")
    git(folder, "commit", "--allow-empty", "-m", "first")
    return folder


@pytest.mark.parametrize(
    "origin", ["git@example.invalid:team/Web-App.git", "https://example.invalid/web-app/", "example.invalid:web-app"]
)
def test_the_workspace_is_the_origins_name_in_every_clone_and_worktree(repo, tmp_path, origin):
    git(repo, "worktree", "add", "-b", "side", tmp_path / "tree")
    assert {Workdir.of(str(folder)).workspace for folder in (repo / "src", tmp_path / "tree")} == {"my-clone"}
    git(repo, "remote", "add", "upstream", "https://example.invalid/other")
    git(repo, "remote", "add", "origin", origin)
    assert {Workdir.of(str(folder)).workspace for folder in (repo / "src", tmp_path / "tree")} == {"web-app"}
    tree = Workdir.of(str(tmp_path / "tree"))
    assert tree.branch_and_commit() == ("side", git(repo, "rev-parse", "HEAD"))


def test_outside_a_repository_it_is_the_folders_name(tmp_path):
    assert Workdir.of(str(tmp_path / ".Prójekt (old)")).workspace == "prójekt-old"
    assert Workdir.of("/").workspace == "default"


def test_the_board_and_tasks_name_the_checkout_as_it_is_now(fleet, repo):
    agent = fleet.agent("dev", cwd=str(repo / "src"), workspace=None)
    me = agent.whoami()
    assert (me.workspace, me.host, me.folder, me.branch) == ("my-clone", "a", str(repo / "src"), "feature/x")
    git(repo, "checkout", "-b", "next")
    git(repo, "pack-refs", "--all")
    terms = agent.read(agent.send("dev", "x", task=True).id).task
    assert (terms.branch, terms.commit) == ("next", git(repo, "rev-parse", "HEAD"))
    agent.host.beat()
    assert agent.board().sessions[0].branch == "next"
    git(repo, "checkout", "--detach")
    assert Workdir.of(str(repo)).branch is None


def test_paths_are_relative_to_the_root_whatever_the_folder(fleet, repo):
    inside, at_root = fleet.agent(cwd=str(repo / "src")), fleet.agent(cwd=str(repo))
    claimed = inside.claim([f"path:{repo}/docs/*.md", "path:src/v1.2"]).claims
    assert [claim.key for claim in claimed] == ["path:docs/*.md", "path:src/v1.2/"]
    assert len(at_root.conflicts([str(repo / "docs/a.md"), "src/v1.2/b.py", "/elsewhere"]).conflicts) == 2
    with refused("validation_failed", "outside the repository"):
        inside.claim(["path:/etc/passwd"])
    (repo / "src" / "v1.2").rmdir()
    assert len(inside.release(["path:./docs/*.md", "path:src/v1.2"]).released) == 2


def test_a_script_speaks_in_the_workspace_that_it_runs_in(fleet, repo, monkeypatch):
    there, script = fleet.agent("dev", cwd=str(repo), workspace=None), fleet.host("a").client(script="ci")
    with refused("unknown_recipient", "dev@my-clone"):
        script.send("dev", "x")
    monkeypatch.chdir(repo)
    assert fleet.host("a").client(script="ci").send("dev", "x").to == there.at


@pytest.mark.parametrize(
    ("guard", "allowed"), [("warn", [False, True]), ("strict", [False, False]), ("off", [True, True])]
)
def test_an_edit_under_a_claim_from_another_host(fleet, repo, guard, allowed):
    holder, host = fleet.agent("holder", cwd=str(repo)), fleet.host("far", editGuard=guard)
    editor = host.agent(cwd=str(repo / "src"))
    holder.claim(["path:src/*.py"])
    until(lambda: host.parts.known_claims.claims, "the streamed copy")
    assert [editor.edit(["app.py"]).allowed for _ in range(2)] == allowed


def test_an_edit_in_the_same_checkout_is_always_stopped(fleet, repo):
    holder, editor = fleet.agent("holder", cwd=str(repo)), fleet.agent(cwd=str(repo))
    holder.claim(["path:src"], note="mine")
    until(lambda: holder.host.parts.known_claims.claims, "the streamed copy")
    for _ in range(2):
        verdict = editor.edit(["README.md", str(repo / "src/new/file.py")])
        assert (verdict.allowed, "holder@app" in verdict.reason) == (False, True)
    assert holder.edit(["src/a.py"]).allowed
    assert editor.edit(["README.md", "/tmp/src/a.py"]).allowed
