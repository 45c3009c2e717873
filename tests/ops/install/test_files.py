"""Settings as people keep them."""

import codecs
import errno
import os
import re

import pytest

from roger_ops.install import files
from tests.ops.user import ALL, CLAUDE, CLAUDE_STATE, CODEX, CODEX_HOOKS, PI

COMMENTED = """// my settings
{
    "url": "https://example.com/*x*/", /* a block */
    "hooks": {
        // none yet
    },
    "permissions": {"allow": ["Bash"]},
    "packages": [
        "npm:other" // the last, "quoted"
    ],
    "big": 1e400, "name": "caf\\u00e9 é"  // at the end
}
"""
TOML = """# my config
model = "o3"   # aligned

[mcp_servers.other]
command = 'other'

# about the TUI
[tui]
animations = false
"""
JSON_FORMS = {
    "comments": COMMENTED,
    "crlf": COMMENTED.replace("\n", "\r\n"),
    "bom": codecs.BOM_UTF8 + COMMENTED.encode(),
    "tabs": '{\n\t"z": 1,\n\t"a": [\n\t\t2\n\t]\n}',
    "one-line": '{"z":1.0,"hooks":{"Stop":[]},"packages":[],"mcpServers":{}}',
    "trailing-commas": '{\n  "packages": [\n    "a",\n  ],\n  "hooks": {"Stop": [{"hooks": []},],},\n}\n',
    "nulls": '{"hooks": null, "packages": null, "mcpServers": null, "permissions": {"allow": null}}\n',
    "empty-object": "{ }",
    "empty": "",
    "only-a-comment": "// nothing",
}
TOML_FORMS = {
    "comments": TOML,
    "crlf": TOML.replace("\n", "\r\n"),
    "mixed-endings": TOML.replace("\n", "\r\n", 2),
    "bom": codecs.BOM_UTF8 + TOML.encode(),
    "no-last-newline": TOML.rstrip(),
    "ends-in-a-comment": TOML + "# the end",
    "inline": 'mcp_servers = { other = { command = "x" } } # inline\n',
    "dotted": 'mcp_servers.other.command = "x"\nmodel = "o3"\n',
    "scattered": TOML + '\n[mcp_servers."third one"]\ncommand = "y"\n',
    "bare-table": "[mcp_servers]\n",
    "empty": "",
}
CASES = [
    *(pytest.param((PI, CLAUDE, CLAUDE_STATE, CODEX_HOOKS), form, id=name) for name, form in JSON_FORMS.items()),
    *(pytest.param((CODEX,), form, id=f"toml-{name}") for name, form in TOML_FORMS.items()),
]


def is_within(old, new):
    """Whether `new` is `old` with things added."""
    rest = iter(new)
    return all(character in rest for character in old)


@pytest.mark.parametrize(("names", "form"), CASES)
def test_installing_only_adds_and_uninstalling_gives_back_every_byte(user, names, form):
    for name in names:
        raw = user.write(name, form).read_bytes()
    before = user.snapshot()
    for flags in ([], ["--approve"]):
        user.run("install", *ALL, *flags)
        for name in names:
            written = (user.home / name).read_bytes()
            assert "roger" in str(user.values(name))
            assert is_within(raw.replace(b"null", b""), written)
            assert written.startswith(codecs.BOM_UTF8) == raw.startswith(codecs.BOM_UTF8)
            if raw.count(b"\r\n") == raw.count(b"\n") > 0:
                assert written.count(b"\r\n") == written.count(b"\n")
    assert not any(outcome["changed"] for outcome in user.json("install", *ALL)["harnesses"])
    user.run("uninstall")
    assert user.snapshot() == before


@pytest.mark.parametrize("unit", ["\t", "    "])
def test_what_is_added_follows_the_file_s_indentation(user, unit):
    user.write(CLAUDE, f'{{\n{unit}"model": "opus"\n}}\n')
    user.run("install", "claude")
    assert f'"opus",\n{unit}"hooks": {{\n{unit * 2}"' in user.text(CLAUDE)


def test_utf_16_stays_so_with_a_caution(user):
    path = user.write(PI, '{"theme": "é"}\r\n'.encode("utf-16"))
    before = user.snapshot()
    assert "UTF-16" in user.run("install", "pi")
    assert '"é", "packages"' in path.read_text("utf-16")
    user.run("uninstall")
    assert user.snapshot() == before


def test_later_edits_and_comments_survive_uninstalling(user):
    user.write(CLAUDE, '{\n  "model": "opus"\n}\n')
    user.write(CODEX, TOML)
    user.run("install", *ALL, "--approve")
    edited = user.text(CLAUDE).replace("opus", "haiku").replace('"Stop": [', '"Stop": [ // why\n')
    user.write(CLAUDE, edited)
    user.write(PI, user.values(PI) | {"theme": "dark"})
    more = '\n# about this project\n[projects."/work"]\ntrust_level = "trusted"\n'
    user.write(CODEX, user.text(CODEX) + '\n[mcp_servers.roger.tools.roger_send]\napproval_mode = "approve"\n' + more)
    user.run("uninstall")
    assert user.text(CLAUDE) == '{\n  "model": "haiku"\n  // why\n}\n'
    assert user.text(PI) == '{\n  "theme": "dark"\n}\n'
    assert user.text(CODEX) == TOML + more


def test_links_and_modes_are_kept(user):
    real = user.write("dotfiles/claude.json", {"model": "opus"})
    real.chmod(0o640)
    (user.home / ".claude").mkdir()
    (user.home / CLAUDE).symlink_to("../dotfiles/claude.json")
    (user.home / CLAUDE_STATE).symlink_to("dotfiles/not-yet.json")
    (user.home / ".codex").symlink_to("dotfiles")
    before = user.snapshot()
    user.run("install", "claude", "codex")
    installed = user.snapshot()
    assert "hook claude" in real.read_text() and "dotfiles/config.toml" in installed
    assert all(installed[name][0] == mode for name, (mode, _) in before.items())
    assert installed["dotfiles/not-yet.json"][0] == "-rw-------"
    user.run("uninstall")
    assert user.snapshot() == before


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        (CLAUDE_STATE, '{\n  "a": 1\n  "b": 2\n}', "line 3, column 3"),
        (CLAUDE, '{"a": "cut', "not valid JSON"),
        (CLAUDE, "{,}", "not valid JSON"),
        (CLAUDE, "[]", "one JSON object"),
        (CLAUDE, "[" * 100_000, "nested too deeply"),
        (CLAUDE, '{"hooks": []}', "an object under hooks"),
        (CLAUDE, '{"hooks": {"Stop": "say done"}}', "a list under Stop"),
        (CLAUDE, '{"hooks": {},\n"hooks": {}}', "a second time, at line 2"),
        (CLAUDE, b'{\n"name": "caf\xe9"}', "not UTF-8: see line 2"),
        (CODEX, "model = \n", "not valid TOML.*line 1"),
        (CODEX, "[[mcp_servers]]\n", "under mcp_servers"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_one_bad_file_leaves_all_of_its_harness_alone_but_not_the_others(user, name, content, said):
    path, broken = user.write(name, content), "codex" if name == CODEX else "claude"
    before = user.snapshot()
    assert re.search(f"{re.escape(str(path))} .*{said}", user.run("install", broken, status=1))
    assert user.snapshot() == before
    answer = user.json("install", broken, "pi", status=1)
    assert answer["error"]["code"] == "bad_config"
    assert [outcome["changed"] for outcome in answer["harnesses"]] == [False, True]


def test_a_read_only_file_or_a_folder_in_its_place_is_refused(user):
    user.write(CLAUDE_STATE, "{}").chmod(0o444)
    (user.home / CODEX).mkdir(parents=True)
    before = user.snapshot()
    said = user.run("install", status=1)
    assert "is read-only" in said and "is not a file" in said
    assert user.snapshot() == before
    assert "mcpServers" in user.run("install", "claude", "--dry-run")


def test_a_full_disk_half_way_undoes_the_first_half(user, monkeypatch):
    user.write(CLAUDE, {"model": "opus"})
    before, replace = user.snapshot(), os.replace

    def failing(source, target):
        if target.endswith(CLAUDE_STATE):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        replace(source, target)

    monkeypatch.setattr(os, "replace", failing)
    assert "No space left" in user.run("install", "claude", status=1)
    assert user.snapshot() == before


def test_a_harness_that_writes_meanwhile_loses_nothing(user, monkeypatch):
    user.write(PI, {"theme": "dark"})
    monkeypatch.setattr(files, "check_writable", lambda _: user.write(PI, {"theme": "light"}))
    assert "has just changed" in user.run("install", "pi", status=1)
    assert user.values(PI) == {"theme": "light"}
