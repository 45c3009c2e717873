"""Every example in the manual is run, as it is written. `pages.py` has the conventions."""

import asyncio
import json
import logging
import secrets
import sys

import pytest

from roger_contract import wire
from roger_contract.models.messages import Envelope, Part
from roger_coordinator.db import schema
from roger_hostd.transcripts import plain
from roger_ops import configs, logs
from roger_wilco.mcp import server
from tests.manual.pages import BLOCKS, ROOT
from tests.manual.scene import Scene


def examples(*languages):
    return [block for block in BLOCKS if block.is_run_here and block.language in languages]


def test_no_example_is_left_out_without_a_reason():
    runnable = examples("sh", "python", "json", "sql")
    assert [str(block) for block in BLOCKS if block.is_run_here and block not in runnable] == []
    pictures = [block for block in BLOCKS if block.language in ("", "text")]
    assert [str(block) for block in pictures if block.text.startswith(("roger ", "make "))] == []
    assert [str(block) for block in BLOCKS if block.runner and not (ROOT / block.runner).is_file()] == []


@pytest.mark.parametrize("page", sorted({b.page for b in examples("sh", "python")}), ids=lambda page: page.name)
def test_a_pages_programs_run_in_order(page, fleet):
    scene = Scene(fleet)
    for block in (block for block in examples("sh", "python") if block.page == page):
        output = scene.shell(block.text) if block.language == "sh" else scene.run(sys.executable, "-c", block.text)
        assert [text for text in block.prints if text not in output] == [], f"{block}:\n{output}"


@pytest.mark.parametrize("block", examples("json"), ids=str)
def test_json_is_what_it_says_it_is(block, tmp_path):
    value = json.loads(block.text)
    match block.kind:
        case "coordinator":
            (path := tmp_path / "coordinator.json").write_text(block.text)
            assert configs.coordinator(str(path)).public_url == value["publicUrl"]
        case "profiles":
            host = {"coordinatorUrl": "http://localhost", "hostId": "a", "credential": "c", "stateDir": "."}
            configs.write(path := str(tmp_path / "host.json"), host | value)
            assert configs.host(path).spawn_profiles.keys() == value["spawnProfiles"].keys()
        case "mcp":
            command, *arguments = value["mcpServers"]["roger"]["args"]
            assert (command, server.build_parser().parse_args(arguments).alias) == ("mcp", "reviewer")
        case "transcript":
            assert list(plain._texts(value, value["session"])) == [value["text"]]
        case "log":
            assert value.keys() == logs._entry(logging.makeLogRecord({"name": "roger_ops", "levelno": 20})).keys()
        case "envelope" | "part":
            assert wire.dump(wire.load(Part if block.kind == "part" else Envelope, value)).keys() >= value.keys()
        case _:
            pytest.fail(f"Say what {block} holds, after its ```json.")


@pytest.mark.parametrize("block", examples("sql"), ids=str)
def test_sql_makes_a_database_that_the_coordinator_can_use(block, postgres):
    name = f"roger_{secrets.token_hex(4)}"  # the tests' Postgres has a role called roger already
    for statement in block.text.replace("roger", name).splitlines():
        postgres.execute(statement)
    asyncio.run(schema.migrate(postgres.url(name).replace("//roger@", f"//{name}@"), "fleet"))
    postgres.execute(f"SET ROLE {name}; SELECT FROM coordinator", name)
