"""Asks Codex whether it would run our hooks and our MCP server."""

import os
from collections.abc import Iterator
from importlib.metadata import version

from pydantic import BaseModel, Field, ValidationError

from roger_contract.tools import TOOLS
from roger_ops.doctor import probe
from roger_ops.install import hooks
from roger_ops.install.entries import SERVER
from roger_ops.install.harnesses import Problem


class _Hook(BaseModel):
    event: str = Field(alias="eventName")
    command: str | None = None
    enabled: bool
    trust: str = Field(alias="trustStatus")


class _Error(BaseModel):
    message: str


class _Listing(BaseModel):
    hooks: list[_Hook]
    warnings: list[str]
    errors: list[_Error]


class _Server(BaseModel):
    enabled: bool
    disabled_reason: str | None = None
    enabled_tools: list[str] | None = None
    disabled_tools: list[str] | None = None


def problems(program: str) -> Iterator[Problem]:
    try:
        listing = _list_hooks(program)
        if listing.errors:
            yield Problem(f"It cannot load its config: {listing.errors[0].message}", "Correct that.")
            return
        yield from _hook_problems(listing)
        yield from _server_problems(_Server.model_validate_json(_describe_server(program)))
    except (ValidationError, LookupError, TypeError):
        raise probe.NoAnswer("It describes its hooks or servers in a form that we do not know.") from None


def _list_hooks(program: str) -> _Listing:
    client = {"name": "roger-doctor", "version": version("roger-wilco")}
    requests: list[probe.Json] = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": client}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [os.getcwd()]}},
    ]
    command = [program, "app-server", "-c", "features.plugins=false"]  # or it would go and update them
    reply = probe.answer(command, requests, lambda record: record.get("id") == 2)
    if "error" in reply:
        raise probe.NoAnswer(f"It refuses to list its hooks: {reply['error']['message']}")
    return _Listing.model_validate(reply["result"]["data"][0])


def _describe_server(program: str) -> str:
    text = probe.output([program, "mcp", "get", SERVER, "--json"])
    return text[text.find("{") :]  # a wrapper script may print a banner


def _hook_problems(listing: _Listing) -> Iterator[Problem]:
    ours = [hook for hook in listing.hooks if hooks.is_ours({"command": hook.command}, "codex")]
    if not ours and listing.warnings:
        yield Problem(f"It loads none of our hooks: {'; '.join(listing.warnings)}.", "Correct that.")
    elif not ours:
        fix = "Look for features.hooks in this project's or the system's config, or for allow_managed_hooks_only."
        yield Problem("Its hooks are turned off.", fix)
    if untrusted := [hook for hook in ours if hook.trust not in ("trusted", "managed")]:
        found = f"Our hooks for {_events(untrusted)} are not trusted, so they do not run."
        yield Problem(found, "Start Codex, and trust them with /hooks.")
    if disabled := [hook for hook in ours if not hook.enabled]:
        yield Problem(f"Our hooks for {_events(disabled)} are turned off.", "Turn them on with /hooks.")


def _server_problems(server: _Server) -> Iterator[Problem]:
    allowed = set(TOOLS if server.enabled_tools is None else server.enabled_tools) - set(server.disabled_tools or ())
    if not server.enabled:
        cause = server.disabled_reason or "this project's or the system's config"
        yield Problem(f"Our MCP server is turned off, by {cause}.", f"Allow the server {SERVER} there.")
    elif missing := [name for name in TOOLS if name not in allowed]:
        fix = f"See enabled_tools and disabled_tools under mcp_servers.{SERVER}."
        yield Problem(f"Its config hides {', '.join(missing)}.", fix, is_fatal=False)


def _events(listed: list[_Hook]) -> str:
    """Name their events as hooks.json and /hooks spell them."""
    return ", ".join(dict.fromkeys(hook.event[:1].upper() + hook.event[1:] for hook in listed))
