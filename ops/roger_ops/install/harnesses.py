"""Where each harness keeps its settings, and what of ours belongs in them."""

import os
import shutil
from collections.abc import Callable
from dataclasses import dataclass

import roger_wilco
from roger_ops.install import entries
from roger_ops.install.entries import SERVER, Values, within, without
from roger_wilco.claude import settings as claude
from roger_wilco.codex import settings as codex
from roger_wilco.harnesses import KNOWN

_ADAPTERS = os.path.dirname(os.path.abspath(roger_wilco.__file__))
SKILL = os.path.join(_ADAPTERS, "skills", "roger-wilco", "SKILL.md")
PI_PACKAGE = os.path.join(_ADAPTERS, "pi")


@dataclass(frozen=True)
class Setup:
    roger: list[str]
    config: str | None
    approve: bool | None = None
    """Whether the tools run without asking. None leaves that as it is."""


# Given no setup, it takes ours out.
Edit = Callable[[Values, Setup | None], Values]


class Harness:
    name: str
    title: str
    next_step: str
    takes_skill = True
    refuses_marks: tuple[str, ...] = ()  # the files that it cannot read with a byte-order mark

    @property
    def folder(self) -> str:
        return KNOWN[self.name].home()

    def path(self, *names: str) -> str:
        return os.path.join(self.folder, *names)

    def is_present(self) -> bool:
        return bool(shutil.which(self.name)) or any(map(os.path.exists, [self.folder, *self.edits()]))

    def edits(self) -> dict[str, Edit]:
        raise NotImplementedError

    def cautions(self, values: Values, setup: Setup) -> list[str]:
        """What would keep an install from working. `values` are the top-level keys of all its files."""
        return []


class Pi(Harness):
    name, title = "pi", "Pi"
    next_step = "New sessions join by themselves. In one that is running, use /reload."
    takes_skill = False  # its package has it

    def edits(self) -> dict[str, Edit]:
        return {self.path("settings.json"): self._settings}

    def _settings(self, values: Values, setup: Setup | None) -> Values:
        return entries.with_package(values, self.folder, PI_PACKAGE if setup else None)

    def cautions(self, values: Values, setup: Setup) -> list[str]:
        advice = f"Pi's settings cannot name a host config, so start it with ROGER_WILCO_CONFIG={setup.config}"
        return [advice] if setup.config else []


class Claude(Harness):
    name, title = "claude", "Claude Code"
    next_step = "New sessions join by themselves. Restart any that are running."
    _RULE = f"mcp__{SERVER}"

    def edits(self) -> dict[str, Edit]:
        is_moved = os.environ.get(KNOWN[self.name].home_variable)
        state = self.path(".claude.json") if is_moved else os.path.expanduser("~/.claude.json")
        return {self.path("settings.json"): self._settings, os.path.abspath(state): self._state}

    def _settings(self, values: Values, setup: Setup | None) -> Values:
        values = entries.with_hooks(values, self.name, claude.hooks(setup.roger, setup.config) if setup else {})
        if setup and setup.approve is None:
            return values

        def rules(old: list[object]) -> list[object]:
            if setup and setup.approve:
                return old if self._RULE in old else [*old, self._RULE]
            return [rule for rule in old if rule != self._RULE]

        return within(values, "permissions", dict, lambda permissions: within(permissions, "allow", list, rules))

    def _state(self, values: Values, setup: Setup | None) -> Values:
        wanted = claude.mcp_server(setup.roger, setup.config) if setup else None
        return entries.with_server(values, "mcpServers", wanted)

    def cautions(self, values: Values, setup: Setup) -> list[str]:
        is_off = values.get("disableAllHooks") is True
        return ["Its settings have disableAllHooks, so mail will not reach it by itself."] if is_off else []


class Codex(Harness):
    name, title = "codex", "Codex"
    next_step = "Codex runs no hook until you trust it: start Codex, and review ours with /hooks."
    refuses_marks = ("hooks.json",)
    _APPROVAL = "default_tools_approval_mode"

    def edits(self) -> dict[str, Edit]:
        return {self.path("hooks.json"): self._hooks, self.path("config.toml"): self._config}

    def _hooks(self, values: Values, setup: Setup | None) -> Values:
        return entries.with_hooks(values, self.name, codex.hooks(setup.roger, setup.config) if setup else {})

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

    def cautions(self, values: Values, setup: Setup) -> list[str]:
        features, cautions = values.get("features"), []
        if isinstance(features, dict) and features.get("hooks") is False:
            cautions.append("Its config turns features.hooks off, so mail will not reach it by itself.")
        if values["mcp_servers"][SERVER].get("enabled") is False:
            cautions.append(f"Its config has enabled = false under mcp_servers.{SERVER}, so it will have no tools.")
        return cautions


HARNESSES = {harness.name: harness for harness in (Pi(), Claude(), Codex())}
