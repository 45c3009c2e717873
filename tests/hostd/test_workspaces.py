import pytest

from roger_hostd.machine.projects import normal_origin
from tests.support.failures import refused
from tests.support.git import git, repository


def agent_in(fleet, folder, alias=None, host="a"):
    return fleet.agent(alias, host=host, cwd=str(folder), workspace=None)


@pytest.fixture
def shop(tmp_path):
    return repository(tmp_path / "1" / "api", origin="git@example.invalid:shop/api.git")


@pytest.fixture
def bank(tmp_path):
    return repository(tmp_path / "2" / "api", origin="git@example.invalid:bank/api.git")


@pytest.mark.parametrize(
    "origin",
    [
        "git@example.invalid:Shop/api.git",
        "https://u:secret@example.invalid/shop/api/",
        "ssh://example.invalid:22/shop/api",
    ],
)
def test_an_origin_has_one_spelling(origin):
    assert normal_origin(origin, "/") == "example.invalid/shop/api"


def test_two_projects_of_one_name_share_neither_claims_nor_mail(fleet, shop, bank):
    first, second = agent_in(fleet, shop, "dev"), agent_in(fleet, bank, "dev", host="b")
    assert [agent.whoami().workspace for agent in (first, second)] == ["api", "bank-api"]
    first.claim(["path:src"])
    second.claim(["path:src"])
    assert first.host.json("send", "dev", "x", cwd=bank)["to"] == second.at
    visitor = agent_in(fleet, shop)
    assert visitor.edit([str(bank / "src/a.py")]).claim.owner == second.at


def test_one_project_is_one_workspace_by_its_origin_or_its_root(fleet, shop, tmp_path):
    respelt = repository(tmp_path / "3", origin="https://example.invalid/Shop/api")
    git(tmp_path, "clone", shop, "fork")
    git(tmp_path / "fork", "remote", "set-url", "origin", "git@example.invalid:me/api-fork.git")
    assert {agent_in(fleet, folder).whoami().workspace for folder in (shop, respelt, tmp_path / "fork")} == {"api"}


def test_a_workspace_that_was_never_recorded_keeps_its_name(fleet, shop, bank):
    resident = agent_in(fleet, bank)
    fleet.sql("DELETE FROM projects")
    fleet.run(resident.host.parts.store.write(lambda db: db.execute("DELETE FROM facts WHERE name LIKE 'workspace%'")))
    resident.host.stop()
    resident.host.start()
    assert [agent_in(fleet, folder).whoami().workspace for folder in (shop, bank)] == ["shop-api", "api"]


def test_a_session_that_began_offline_joins_its_own_project(fleet, shop, bank):
    agent_in(fleet, shop, "lead")
    fleet.stop_coordinator()
    late = agent_in(fleet, bank)
    fleet.start_coordinator()
    assert late.whoami().workspace == "bank-api"
    with refused("unknown_recipient"):
        late.send("lead", "x")
