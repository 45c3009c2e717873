"""What the coordinator's and a host's config files may hold."""

import re
from dataclasses import KW_ONLY, field
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints

from roger_contract import addresses
from roger_contract.limits import ATTACHMENT_SECONDS, DAY, HOUR, MINUTE
from roger_contract.loopback import is_loopback
from roger_contract.models.fields import HostName, UserName, Word, matching
from roger_contract.wire import request

Positive = Annotated[int, Field(gt=0, lt=2**31)]
Namespace = Annotated[str, matching(addresses.NAMESPACE, "lowercase letters, digits, - and _")]
Trimmed = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


def split_listen(listen: str) -> tuple[str, int]:
    found = re.fullmatch(r"(?:\[([0-9a-fA-F:.]+)\]|([\w.-]+)):([0-9]{1,5})", listen)
    if not found or int(found[3]) > 65535:
        raise ValueError("write HOST:PORT, such as 127.0.0.1:7073")
    return found[1] or found[2], int(found[3])


def _listen(value: str) -> str:
    split_listen(value)
    return value


def _on_loopback(value: str) -> str:
    if not is_loopback(split_listen(value)[0]):
        raise ValueError("metrics need no credential here, so use a loopback address, such as 127.0.0.1:7074")
    return value


def coordinator_url(value: str) -> str:
    url = urlsplit(value)
    if "@" in url.netloc:  # it would be sent in place of the credential, and shown in errors
        raise ValueError("write a URL with no user or password in it")
    if url.scheme not in ("http", "https") or not url.hostname or url.port == 0 or url.query or " " in value:
        raise ValueError("write a URL such as https://roger.example.com or http://127.0.0.1:7073")
    if url.scheme == "http" and not is_loopback(url.hostname):
        raise ValueError(f"plain HTTP to {url.hostname} would expose the credential. Use https://")
    return value.rstrip("/")


def _urls_by_user(value: object) -> dict[str, list[str]]:
    """Read a URL, a list of them, or either for each user. The empty name stands for everybody."""
    found = {}
    for user, urls in (value if isinstance(value, dict) else {"": value}).items():
        listed: list[Any] = urls if isinstance(urls, list) else [urls]
        if not re.fullmatch(r"[\w.-]{0,40}", user) or not all(isinstance(url, str) for url in listed):
            raise ValueError('write a URL, a list of URLs, or either for each user, as in {"ada": "URL"}')
        found[user.lower()] = [url.strip() for url in listed if url.strip()]
    return found


@request
class Policy:
    """The limits that an operator may change."""

    _: KW_ONLY
    live_seconds: Positive = 90
    registration_seconds: Positive = 7 * DAY
    retention_seconds: Positive = 90 * DAY
    attachment_seconds: Positive = ATTACHMENT_SECONDS
    remember_seconds: Positive = 30 * DAY
    sends_per_minute: Positive = 60
    undelivered: Positive = 1000
    undelivered_quiet: Positive = 1000
    claim_grace_seconds: Positive = 30 * MINUTE
    stall_seconds: Positive = 10 * MINUTE
    pair_events: Positive = 20
    pair_window_seconds: Positive = MINUTE
    pair_cooldown_seconds: Positive = MINUTE
    room_loop_warn: Positive = 2
    room_loop_stop: Positive = 6
    direct_loop_warn: Positive = 10
    direct_loop_stop: Positive = 30
    loop_hold_seconds: Positive = 4 * HOUR
    wakes_per_hour: Positive | None = None


@request
class CoordinatorSettings:
    _: KW_ONLY
    namespace: Namespace = "fleet"
    listen: Annotated[Trimmed, AfterValidator(_listen)] = "127.0.0.1:7073"
    state_dir: Trimmed
    database_url: Trimmed | None = field(default=None, repr=False)
    public_url: Annotated[Trimmed, AfterValidator(coordinator_url)] | None = None
    tls: Literal["private", "proxy"] | None = None
    cert_file: Trimmed | None = None
    key_file: Trimmed | None = None
    ca_file: Trimmed | None = None  # that signed certFile or the proxy's certificate, if it is no public one
    notify_urls: Annotated[dict[str, list[str]], BeforeValidator(_urls_by_user)] | None = field(
        default=None, repr=False
    )
    notify_bodies: bool = False
    echo_model: Trimmed | None = None
    policy: Policy = field(default_factory=Policy)


@request
class SpawnProfile:
    """A kind of worker that agents, scripts and other hosts may start on this host."""

    _: KW_ONLY
    harness: Word
    args: list[str] = field(default_factory=list)
    folder: Trimmed
    max: Annotated[int, Field(strict=True, gt=0, lt=2**31)] = 4  # that may run at once


@request
class HostSettings:
    _: KW_ONLY
    coordinator_url: Annotated[Trimmed, AfterValidator(coordinator_url)]
    host_id: HostName
    credential: Annotated[Trimmed, matching(r"[!-~]+", "exactly what `roger host add` printed")] = field(repr=False)
    state_dir: Trimmed
    namespace: Namespace | None = None  # gives sessions their addresses before the first contact
    ca_file: Trimmed | None = None
    port_lock: Trimmed | None = None  # held by the coordinator of `roger up`, while the loopback port is its own
    user: UserName = addresses.ME
    notify_command: Trimmed | list[str] | None = None
    desktop_notifications: bool | None = None  # by default, unless there is a command
    metrics_listen: Annotated[Trimmed, AfterValidator(_on_loopback)] | None = None
    edit_guard: Literal["warn", "strict", "off"] = "warn"
    spawn_profiles: dict[Word, SpawnProfile] = field(default_factory=dict)
