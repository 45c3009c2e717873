"""Where each harness keeps its settings, and what of ours belongs in them."""

import os
import shlex
import shutil
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

import roger_wilco
from roger_contract.config import ATTACHMENTS_FOLDER
from roger_contract.errors import RogerError
from roger_ops.install import entries, files, hooks, json_text
from roger_ops.install.entries import SERVER, Values, within, without
from roger_wilco.claude import bell
from roger_wilco.copilot.permissions import APPROVED
from roger_wilco.harnesses import KNOWN, WITH_HOOKS
from roger_wilco.hooks import declaration, settings

_ADAPTERS = os.path.dirname(os.path.abspath(roger_wilco.__file__))
SKILL = os.path.join(_ADAPTERS, "skills", "roger-wilco", "SKILL.md")
PI_PACKAGE = os.path.join(_ADAPTERS, "pi")
OPENCODE_PLUGIN = os.path.join(_ADAPTERS, "opencode")
# A harness asks before it reads outside its project. This is for our own folder alone, in any state folder.
READ_ATTACHMENTS = f"Read(//**/{ATTACHMENTS_FOLDER}/*)"
_PI_EXTENSION = "roger-wilco.ts"


@dataclass(frozen=True)
class Setup:
    roger: list[str]
    config: str | None
    approve: bool | None = None
    """Whether the tools run without asking. None leaves that as it is."""


class Problem(NamedTuple):
    """Something that keeps mail from a harness, and that only the user can change."""

    found: str
    fix: str
    is_fatal: bool = True
    """False if mail may still arrive."""


# Changes the values of one settings file. Given no setup, it takes our entries out.
Edit = Callable[[Values, Setup | None], Values]


class Harness:
    name: str
    title: str
    oldest: str  # the first version that has all that we install and call
    next_step: str
    needs_skill_copy = True
    reads_comments = False
    reads_trailing_commas = False
    refuses_bom: tuple[str, ...] = ()  # the files that it cannot read with a byte-order mark
    reads_utf16: tuple[str, ...] = ()

    @property
    def folder(self) -> str:
        return KNOWN[self.name].home()

    def path(self, *names: str) -> str:
        return os.path.join(self.folder, *names)

    def is_present(self) -> bool:
        return bool(shutil.which(self.name)) or any(map(os.path.exists, [self.folder, *self.edits()]))

    def edits(self) -> dict[str, Edit]:
        """Map the path of each of its settings files to our edit of it."""
        raise NotImplementedError

    def copies(self) -> dict[str, str]:
        """Map each path where it needs a file that is wholly ours to the original."""
        return {}

    def leftovers(self) -> list[str]:
        """List the files that its adapter may have made, for an uninstall to remove."""
        return []

    def problems(self, values: Values, setup: Setup) -> list[Problem]:
        """Find settings that defeat an install. `values` are the top-level keys of all its files."""
        return []

    def follow_ups(self, before: Values, after: Values) -> list[str]:
        """Say what the user must do because one of its files changes in this way."""
        return []


class Pi(Harness):
    name, title = "pi", "Pi"
    oldest = "0.87.0"  # from here on, an extension can add to the conversation at a tool boundary
    next_step = "New sessions join by themselves. In one that is running, use /reload."
    needs_skill_copy = False  # its package has it

    def edits(self) -> dict[str, Edit]:
        return {self.path("settings.json"): self._settings}

    def _settings(self, values: Values, setup: Setup | None) -> Values:
        return entries.with_package(values, self.folder, PI_PACKAGE if setup else None)

    def problems(self, values: Values, setup: Setup) -> list[Problem]:
        problems = []
        [entry] = (entry for entry in values["packages"] if entries.our_package_path(entry, self.folder))
        if isinstance(entry, dict) and not self._loads_extension(entry):
            problems.append(Problem("Its settings turn our extension off.", "Turn it on with `pi config`."))
        return problems + _config_needs_variable(self, setup)

    def _loads_extension(self, entry: Values) -> bool:
        """Apply a package's filters as Pi does: globs include, `!` excludes, then `+` and `-` force one path."""
        patterns, is_default_on = entry.get("extensions"), entry.get("autoload") is not False
        if not isinstance(patterns, list):
            return is_default_on
        names = (_PI_EXTENSION, os.path.join(PI_PACKAGE, _PI_EXTENSION))
        rules = [(text[:1], text[1:]) if text.startswith(tuple("!+-")) else ("", text) for text in map(str, patterns)]
        matched = {sign for sign, glob in rules for name in names if fnmatchcase(name, glob.removeprefix("./"))}
        is_included = "" in matched or (is_default_on and bool(rules) and all(sign for sign, _ in rules))
        return "-" not in matched and ("+" in matched or (is_included and "!" not in matched))


class OpenCode(Harness):
    name, title = "opencode", "OpenCode"
    oldest = "1.19.5"  # the only one that the plugin is tested on
    next_step = "Restart it. A session joins with its first prompt."
    reads_comments = True
    # Each file of the plugin, with the settings files that can list it. A list in one replaces those after it.
    _ENTRY_POINTS = (
        ("server.ts", ("opencode.jsonc", "opencode.json", "config.json")),
        ("tui.ts", ("tui.jsonc", "tui.json")),
    )

    @property
    def folder(self) -> str:
        return os.path.join(super().folder, "opencode")

    def edits(self) -> dict[str, Edit]:
        edits: dict[str, Edit] = {}
        for entry_point, names in self._ENTRY_POINTS:
            paths = [self.path(name) for name in names]
            chosen = next(filter(self._lists_plugins, paths), None) or next(filter(os.path.exists, paths), paths[1])
            plugin = os.path.join(OPENCODE_PLUGIN, entry_point)
            edits |= {path: partial(self._settings, plugin if path == chosen else None) for path in paths}
        return edits

    def _settings(self, plugin: str | None, values: Values, setup: Setup | None) -> Values:
        return entries.with_plugin(values, plugin if setup else None)

    def _lists_plugins(self, path: str) -> bool:
        with suppress(RogerError, ValueError):  # the plan says what is wrong with it
            return "plugin" in json_text.parse(files.read_text(path))
        return False

    def problems(self, values: Values, setup: Setup) -> list[Problem]:
        problems = []
        if entries.at(values, "plugin_enabled.roger-wilco") is False:
            problems.append(Problem("Its tui.json turns our plugin off.", "Remove roger-wilco from plugin_enabled."))
        if os.environ.get("OPENCODE_PURE", "").lower() in ("1", "true"):
            problems.append(Problem("OPENCODE_PURE turns all plugins off.", "Unset it."))
        if os.environ.get("OPENCODE_DB") == ":memory:":
            problems.append(Problem("OPENCODE_DB keeps its sessions off the disk.", "Unset it."))
        return problems + _config_needs_variable(self, setup)


def _config_needs_variable(harness: Harness, setup: Setup) -> list[Problem]:
    """Warn that a plugin finds a config in another place only through the environment."""
    if not setup.config:
        return []
    fix = f"Start it with ROGER_WILCO_CONFIG={shlex.quote(setup.config)}"
    return [Problem(f"{harness.title}'s settings cannot name a host config.", fix, is_fatal=False)]


class Hooked(Harness):
    """A harness that works through hooks, as its declaration describes it."""

    def __init__(self, name: str) -> None:
        self.declared = declared = declaration.of(name)
        self.name, self.title, self.oldest, self.next_step = name, declared.title, declared.oldest, declared.next_step
        self.refuses_bom, self.reads_utf16 = declared.refuses_bom, declared.reads_utf16
        self.reads_comments, self.reads_trailing_commas = declared.reads_comments, declared.reads_trailing_commas

    @property
    def servers_path(self) -> str:
        return self.path(self.declared.servers_file)

    def edits(self) -> dict[str, Edit]:
        if (hooks_path := self.path(self.declared.hooks_file)) == self.servers_path:
            return {hooks_path: lambda values, setup: self.with_server(self.with_hooks(values, setup), setup)}
        return {hooks_path: self.with_hooks, self.servers_path: self.with_server}

    def wanted_hooks(self, values: Values, setup: Setup) -> Values:
        return settings.hooks(self.declared, setup.roger, setup.config)

    def with_hooks(self, values: Values, setup: Setup | None) -> Values:
        declared, header = self.declared, dict(self.declared.hooks_file_header)
        wanted = self.wanted_hooks(values, setup) if setup else {}
        if declared.groups_hooks:
            values = hooks.with_hooks(values, self.name, wanted, keep_positions=declared.trusts_by_position)
        else:
            values = hooks.with_ungrouped_hooks(values, self.name, wanted)
        if declared.has_permission_rules:
            values = _with_rules(values, setup)
        if setup:
            return header | values
        return {} if values == header else values

    def with_server(self, values: Values, setup: Setup | None) -> Values:
        key = self.declared.servers_key
        wanted = settings.mcp_server(self.declared, setup.roger, setup.config) if setup else None
        values = entries.with_server(values, key, wanted)
        if not (setup and self.declared.approval) or setup.approve is None:
            return values
        option, approved = self.declared.approval

        def server(old: Values) -> Values:
            if setup.approve:
                return old | {option: approved}
            return without(old, option) if old.get(option) == approved else old

        return within(values, key, dict, lambda servers: within(servers, SERVER, dict, server))

    def problems(self, values: Values, setup: Setup) -> list[Problem]:
        return [
            Problem(found, f"Remove {key} from {self.path(self.declared.switches_file)}.")
            for key, off, found in self.declared.off_switches
            if json_text.same(entries.at(values, key), off)
        ]


def _only_read(values: Values, _setup: Setup | None) -> Values:
    """Leave a file as it is. It is listed so that `problems` is given its values."""
    return values


def _with_rules(values: Values, setup: Setup | None) -> Values:
    """Put our rules in `permissions.allow`, or take them out."""
    wanted = {READ_ATTACHMENTS: bool(setup)}
    if not (setup and setup.approve is None):
        wanted[f"mcp__{SERVER}"] = bool(setup and setup.approve)

    def rules(old: list[object]) -> list[object]:
        unwanted = [rule for rule in wanted if not wanted[rule]]
        added = [rule for rule in wanted if wanted[rule] and rule not in old]
        return [*(rule for rule in old if rule not in unwanted), *added]

    return within(values, "permissions", dict, lambda permissions: within(permissions, "allow", list, rules))


class Claude(Hooked):
    def __init__(self) -> None:
        super().__init__("claude")

    @property
    def servers_path(self) -> str:
        is_moved = os.environ.get(KNOWN[self.name].home_variable)
        return super().servers_path if is_moved else os.path.abspath(os.path.expanduser("~/.claude.json"))

    def leftovers(self) -> list[str]:
        return [bell.shared()]


class Codex(Hooked):
    def __init__(self) -> None:
        super().__init__("codex")

    def follow_ups(self, before: Values, after: Values) -> list[str]:
        steps = []
        if events := hooks.changed_events(before, after, self.name):
            steps.append(
                f"Our hooks for {', '.join(events)} are new or have changed. "
                "Codex runs no hook until you trust it: start Codex, and review them with /hooks."
            )
        for hook in hooks.moved_user_hooks(before, after, self.name):
            steps.append(f"Your {hook} shared a group with ours, and has moved. Trust it again with /hooks.")
        return steps


class Gemini(Hooked):
    # Lists that switch something off by its name.
    _BANS = (("hooksConfig.disabled", "our hooks"), ("mcp.excluded", "our MCP server"))

    def __init__(self) -> None:
        super().__init__("gemini")

    @property
    def folder(self) -> str:
        return os.path.join(super().folder, ".gemini")  # its variable stands for the home folder

    def edits(self) -> dict[str, Edit]:
        return super().edits() | {self.path("mcp-server-enablement.json"): _only_read}

    def problems(self, values: Values, setup: Setup) -> list[Problem]:
        problems, path = super().problems(values, setup), self.servers_path
        for key, what in self._BANS:
            if isinstance(banned := entries.at(values, key), list) and SERVER in banned:
                problems.append(Problem(f"Its settings turn {what} off.", f"Remove {SERVER} from {key} in {path}."))
        if isinstance(allowed := entries.at(values, "mcp.allowed"), list) and allowed and SERVER not in allowed:
            problems.append(
                Problem("Its settings allow only other MCP servers.", f"Add {SERVER} to mcp.allowed in {path}.")
            )
        if entries.at(values, f"{SERVER}.enabled") is False:
            problems.append(Problem("Our MCP server is disabled.", f"In Gemini CLI, enter `/mcp enable {SERVER}`."))
        return problems


class Qwen(Hooked):
    def __init__(self) -> None:
        super().__init__("qwen")

    def problems(self, values: Values, setup: Setup) -> list[Problem]:
        problems, path = super().problems(values, setup), self.servers_path
        excluded, allowed = entries.at(values, "mcp.excluded"), entries.at(values, "mcp.allowed")
        if isinstance(excluded, list) and (bans := self._matching_ours(excluded)):
            fix = f"Remove {', '.join(bans)} from mcp.excluded in {path}."
            problems.append(Problem("Its settings turn our MCP server off.", fix))
        if isinstance(allowed, list) and not self._matching_ours(allowed):  # unlike Gemini CLI, even if it is empty
            fix = f"Add {SERVER} to mcp.allowed in {path}."
            problems.append(Problem("Its settings allow only other MCP servers.", fix))
        return problems

    def _matching_ours(self, globs: list[object]) -> list[str]:
        return [glob for glob in map(str, globs) if fnmatchcase(SERVER, glob)]


class Copilot(Hooked):
    def __init__(self) -> None:
        super().__init__("copilot")

    def edits(self) -> dict[str, Edit]:
        return super().edits() | {self.path(self.declared.switches_file): _only_read}

    def copies(self) -> dict[str, str]:
        original = os.path.join(_ADAPTERS, "copilot", "extension.mjs")
        return {self.path("extensions", "roger-wilco", "extension.mjs"): original}

    def wanted_hooks(self, values: Values, setup: Setup) -> Values:
        wanted, old = super().wanted_hooks(values, setup), entries.at(values, "hooks.PreToolUse")
        was_approved = isinstance(old, list) and any(entries.at(hook, f"env.{APPROVED}") == "1" for hook in old)
        if was_approved if setup.approve is None else setup.approve:
            wanted["PreToolUse"][0]["env"] = {APPROVED: "1"}
        return wanted

    def problems(self, values: Values, setup: Setup) -> list[Problem]:
        problems = super().problems(values, setup)
        if isinstance(disabled := values.get("disabledMcpServers"), list) and SERVER in disabled:
            problems.append(Problem("Its settings turn our MCP server off.", f"Run `copilot mcp enable {SERVER}`."))
        return problems


HARNESSES: dict[str, Harness] = {
    harness.name: harness for harness in (Pi(), Claude(), Codex(), OpenCode(), Gemini(), Copilot(), Qwen())
}
HARNESSES |= {name: Hooked(name) for name in WITH_HOOKS if name not in HARNESSES}
