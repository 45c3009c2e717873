import os

import pytest

from roger_contract.limits import MINUTE
from tests.rig.waiting import until
from tests.support.failures import refused
from tests.support.git import git, repository


@pytest.fixture
def repo(tmp_path):
    folder = repository(tmp_path / "app", "AGENTS.md", "Makefile", "src/a.py")
    (folder / "CLAUDE.md").symlink_to("AGENTS.md")
    (folder / "lib").symlink_to("src")
    return folder


@pytest.fixture
def holder(fleet, repo):
    return fleet.agent("holder", cwd=str(repo))


@pytest.fixture
def other(fleet, repo):
    return fleet.agent("other", cwd=str(repo / "src"))


def claim(agent, *keys, seen_by=None, **options):
    """Claim, and return the keys once the host's own copy has those that are paths."""
    granted = [claim.key for claim in agent.claim(list(keys), **options).claims]
    paths, known = {key for key in granted if key.startswith("path:")}, (seen_by or agent).host.parts.known_claims
    until(lambda: paths <= {claim.key for claim in known.claims}, "the streamed copy")
    return granted


def test_a_plain_key_that_names_files_claims_them_too(holder, other, repo):
    claim(holder, "path:src/**")
    for key in ("src/a.py", "./src/new.py", "src", "src/*.py", "**/*.py", "a.py", str(repo / "src/a.py")):
        with refused("claim_conflict", "path:src/**"):
            other.claim([key])
    with refused("claim_conflict"):
        other.send("other", "x", claims=["src/a.py"])
    assert claim(other, "deploy", "v1.4", "eu/west", "/etc") == ["deploy", "v1.4", "eu/west", "/etc"]
    assert claim(other, "AGENTS.md") == ["AGENTS.md", "path:AGENTS.md"]
    assert not holder.edit(["AGENTS.md"]).allowed
    (repo / "AGENTS.md").unlink()
    assert other.release(["AGENTS.md"]).released == ["AGENTS.md", "path:AGENTS.md"]


@pytest.mark.parametrize(
    ("key", "names"),
    [
        ("path:CLAUDE.md", ["CLAUDE.md", "AGENTS.md"]),
        ("path:AGENTS.md", ["CLAUDE.md", "AGENTS.md"]),
        ("path:lib/*.py", ["lib/a.py", "src/a.py", "src/new.py"]),
        ("path:src/{a,b}.py", ["lib/a.py", "src/b.py"]),
    ],
)
def test_a_file_is_guarded_under_each_of_its_names(holder, other, repo, key, names):
    claim(holder, key)
    for name in names:
        assert not other.edit([str(repo / name)]).allowed
        assert [found.path for found in other.conflicts([name, "Makefile"]).conflicts][:1] == [name]
        with refused("claim_conflict"):
            other.claim([f"path:{name}"])
    holder.release([key])
    assert holder.board().claims == []


def test_a_link_that_leaves_the_repository_is_claimed_by_its_own_name(holder, other, repo, tmp_path):
    (repo / "out").symlink_to(tmp_path)
    assert claim(holder, "path:out/x.txt") == ["path:out/x.txt"]
    assert not other.edit([str(repo / "out/x.txt")]).allowed


def test_a_file_with_no_extension_has_nothing_inside_it(holder, other):
    for first, second in (("path:Makefile", "path:**/*.py"), ("path:**/*.py", "path:Makefile")):
        holder.claim([first])
        other.claim([second])
        holder.release(all=True), other.release(all=True)
    other.claim(["path:**/*.py"])
    holder.send("holder", "x", claims=["path:Makefile"])
    with refused("claim_conflict"):
        holder.claim(["path:src"])


@pytest.mark.parametrize(
    ("option", "same"), [(None, []), ("precomposeunicode", ["caf\u00e9"]), ("ignorecase", ["caf\u00e9", "CAF\u00c9"])]
)
def test_names_are_compared_as_the_file_system_does(holder, other, repo, option, same):
    if option:
        git(repo, "config", f"core.{option}", "true")
    elif os.path.exists(repo / "makefile"):
        same = ["caf\u00e9", "CAF\u00c9"]
    claim(holder, "path:cafe\u0301")
    for name in ("caf\u00e9", "CAF\u00c9"):
        assert other.edit([str(repo / name / "x")]).allowed == (name not in same)
        assert bool(other.conflicts([name]).conflicts) == (name in same)
    for name in same:
        with refused("claim_conflict"):
            other.claim([f"path:{name}"])
    assert holder.release([f"path:{name}" for name in same[-1:] or ["cafe\u0301"]]).released == ["path:cafe\u0301"]


def test_with_the_coordinator_away_the_last_known_claims_apply_and_say_their_age(fleet, holder, other):
    claim(holder, "path:src")
    claim(holder, "path:Makefile", ttl=60)
    fleet.stop_coordinator()
    other.host.stop()
    other.host.start()
    fleet.offset += 5 * MINUTE
    verdict, found = other.edit(["a.py"]), other.conflicts(["src/a.py", "Makefile"])
    assert (verdict.allowed, "from 5" in verdict.reason) == (False, True)
    assert ([c.path for c in found.conflicts], found.offline) == (["src/a.py"], True)
    assert found.stale_for >= 5 * MINUTE
    assert holder.edit(["src/a.py"]).allowed


def test_a_holder_hears_quietly_and_once_of_an_edit_that_went_ahead(fleet, holder, repo):
    editor = fleet.agent("editor", host="far", cwd=str(repo))
    claim(holder, "path:src", seen_by=editor)
    assert not editor.edit(["src/warned.py"]).allowed
    assert [editor.edit(["src/a.py"]).allowed for _ in range(3)] == [False, True, True]
    editor.send("holder", "last")
    told, last = holder.take(2)
    assert (told["priority"], "src/a.py" in told["body"], last["body"]) == ("quiet", True, "last")
