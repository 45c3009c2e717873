from roger_contract.operations import OPERATIONS
from roger_coordinator.api.handlers import HANDLERS
from roger_hostd.api.methods.table import METHODS
from roger_ops import generate
from roger_wilco import AsyncClient, Client
from roger_wilco.commands import table


def named(*scopes):
    return {name for name, operation in OPERATIONS.items() if operation.scope in scopes}


def test_every_operation_is_served_where_it_is_declared():
    assert {operation.name for operation in HANDLERS} == named("shared", "link")
    assert {operation.name for operation in METHODS} >= named("local") - {"hello", "health", "tool"}


def test_the_clients_and_the_commands_offer_every_operation():
    for client in (Client, AsyncClient):
        assert {getattr(client, name).operation.name for name in named("shared", "local") - {"hello"}} == (
            named("shared", "local") - {"hello"}
        )
    commands = [
        action
        for command in table.commands().values()
        for action in getattr(command, "actions", {"": command}).values()
    ]
    behind_options = {"conflicts", "board_link", "file_all"}  # claim --check, board --web, file --all
    behind_options.add("mark_read")  # whatever shows a person their mail
    behind_options |= {name for name in OPERATIONS if name.startswith("nostr_")}  # `roger nostr`, which is a program
    assert named("shared") - {command.operation for command in commands} == behind_options


def test_generated_files_have_not_drifted():
    for path, text in generate.files().items():
        assert path.read_text(encoding="utf-8") == text, "run `make generate`"
