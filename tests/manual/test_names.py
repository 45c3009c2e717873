"""What the manual, the help and the error messages tell people to type exists, whether or not a test can run it."""

import re
from dataclasses import fields

import pytest

from roger_contract import wire
from roger_contract.settings import CoordinatorSettings, HostSettings, Policy
from roger_wilco import tools
from tests.manual.pages import BLOCKS, PAGES, ROOT
from tests.support.command_line import assert_parses, commands, every_parser

SOURCES = [
    path
    for package in ROOT.glob("*/roger_*")
    for path in package.rglob("*")
    if path.suffix in (".py", ".ts", ".js", ".md")
]


@pytest.fixture(scope="module")
def words():
    """The options of each command, by its real parser."""
    options = {command: list(parser._option_string_actions) for command, parser in every_parser().items()}
    return options | {("hook",): ["--config", "--wait"]}


def test_every_command_in_a_block_or_in_the_help_parses():
    helps = [parser.epilog or "" for parser in every_parser().values()]
    lines = [argv for script in (*(b.text for b in BLOCKS if b.language == "sh"), *helps) for argv in commands(script)]
    assert len(lines) > 80
    for argv in lines:
        assert_parses(argv)


def test_every_command_and_option_in_the_prose_exists(words):
    unknown = []
    for path in (*PAGES, *SOURCES):
        for quoted in re.findall(r"`roger ([a-z][^`\\\n]*)\\?`", path.read_text()):
            name, action, *_ = [*quoted.split(), ""]
            actions = [command for command in words if len(command) == 2 and command[0] == name]
            command = (name, action) if actions and action.isalpha() and action.islower() else (name,)
            flags = set(re.findall(r"--[a-z-]+", quoted)) - {"--help"}
            if command not in words or not flags <= set(words[command]):
                unknown.append(f"{path.name}: roger {quoted}")
    assert unknown == []


def test_every_tool_and_make_target_in_the_manual_exists():
    manual = "\n".join(page.read_text() for page in PAGES)
    targets = re.findall(r"(?m)^([a-z-]+):", (ROOT / "Makefile").read_text())
    assert set(re.findall(r"(?m)(?:^|`)make ([a-z-]+)", manual)) <= set(targets)
    listed = re.findall(r"(?m)^\| `(roger_\w+)` \|", (ROOT / "docs/mcp.md").read_text())
    assert sorted(listed) == sorted(tool["name"] for tool in tools())


def test_the_manual_has_every_setting_and_no_variable_that_nothing_reads():
    settings = [field.name for model in (CoordinatorSettings, Policy, HostSettings) for field in fields(model)]
    page = (ROOT / "docs/configuration.md").read_text()
    first_cells = " ".join(re.findall(r"(?m)^\| ([^|]+)", page))
    assert set(re.findall(r"`(\w+)`", first_cells)) == set(map(wire.key_of, settings))

    def variables(paths):
        return {name for path in paths for name in re.findall(r"ROGER_WILCO_([A-Z_]+)", path.read_text())}

    assert variables(PAGES) - variables(SOURCES) - {name.upper() for name in settings} == set()
