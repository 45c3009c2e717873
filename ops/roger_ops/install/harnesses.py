"""Where each harness keeps its settings, and what of ours belongs in them."""

import os
import shlex
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import NamedTuple

import roger_wilco
from roger_ops.install import entries, hooks
from roger_ops.install.entries import SERVER, Values, within, without
from roger_wilco.claude import bell
from roger_wilco.claude import settings as claude
from roger_wilco.codex import settings as codex
from roger_wilco.harnesses import KNOWN

_ADAPTERS = os.path.dirname(os.path.abspath(roger_wilco.__file__))
SKILL = os.path.join(_ADAPTERS, "skills", "roger-wilco", "SKILL.md")
PI_PACKAGE = os.path.join(_ADAPTERS, "pi")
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
        if setup.config:
            fix = f"Start it with ROGER_WILCO_CONFIG={shlex.quote(setup.config)}"
            problems.append(Problem("Pi's settings cannot name a host config.", fix, is_fatal=False))
        return problems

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


class Claude(Harness):
    name, title = "claude", "Claude Code"
    oldest = "2.1.214"  # for CLAUDE_PID, which tells a hook its harness
    next_step = "New sessions join by themselves. Restart any that are running."
    reads_utf16 = ("settings.json",)
    _RULE = f"mcp__{SERVER}"

    @property
    def state_path(self) -> str:
        is_moved = os.environ.get(KNOWN[self.name].home_variable)
        return self.path(".claude.json") if is_moved else os.path.abspath(os.path.expanduser("~/.claude.json"))

    def edits(self) -> dict[str, Edit]:
        return {self.path("settings.json"): self._settings, self.state_path: self._state}

    def _settings(self, values: Values, setup: Setup | None) -> Values:
        values = hooks.with_hooks(values, self.name, claude.hooks(setup.roger, setup.config) if setup else {})
        wanted = {claude.READ_ATTACHMENTS: bool(setup)}
        if not (setup and setup.approve is None):
            wanted[self._RULE] = bool(setup and setup.approve)

        def rules(old: list[object]) -> list[object]:
            unwanted = [rule for rule in wanted if not wanted[rule]]
            added = [rule for rule in wanted if wanted[rule] and rule not in old]
            return [*(rule for rule in old if rule not in unwanted), *added]

        return within(values, "permissions", dict, lambda permissions: within(permissions, "allow", list, rules))

    def _state(self, values: Values, setup: Setup | None) -> Values:
        wanted = claude.mcp_server(setup.roger, setup.config) if setup else None
        return entries.with_server(values, "mcpServers", wanted)

    def leftovers(self) -> list[str]:
        return [bell.shared()]

    def problems(self, values: Values, setup: Setup) -> list[Problem]:
        if values.get("disableAllHooks") is not True:
            return []
        return [Problem("Its settings turn hooks off.", f"Remove disableAllHooks from {self.path('settings.json')}.")]


class Codex(Harness):
    name, title = "codex", "Codex"
    oldest = "0.150.0"  # for the Interrupt hook
    next_step = "Restart any sessions that are running."
    refuses_bom = ("hooks.json",)
    _APPROVAL = "default_tools_approval_mode"

    def edits(self) -> dict[str, Edit]:
        return {self.path("hooks.json"): self._hooks, self.path("config.toml"): self._config}

    def _hooks(self, values: Values, setup: Setup | None) -> Values:
        wanted = codex.hooks(setup.roger, setup.config) if setup else {}
        return hooks.with_hooks(values, self.name, wanted, keep_positions=True)

    def _config(self, values: Values, setup: Setup | None) -> Values:
        wanted = codex.mcp_server(setup.roger, setup.config) if setup else None
        values = entries.with_server(values, "mcp_servers", wanted)
        if not setup or setup.approve is None:
            return values

        def server(old: Values) -> Values:
            if setup.approve:
                return old | {self._APPROVAL: "approve"}
            return without(old, self._APPROVAL) if old.get(self._APPROVAL) == "approve" else old

        return within(values, "mcp_servers", dict, lambda servers: within(servers, SERVER, dict, server))

    def problems(self, values: Values, setup: Setup) -> list[Problem]:
        features, path, problems = values.get("features"), self.path("config.toml"), []
        if isinstance(features, dict) and features.get("hooks") is False:
            problems.append(Problem("Its config turns hooks off.", f"Remove features.hooks from {path}."))
        if values["mcp_servers"][SERVER].get("enabled") is False:
            fix = f"Remove mcp_servers.{SERVER}.enabled from {path}."
            problems.append(Problem("Its config turns our MCP server off.", fix))
        return problems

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


HARNESSES = {harness.name: harness for harness in (Pi(), Claude(), Codex())}
