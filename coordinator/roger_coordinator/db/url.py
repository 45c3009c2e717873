"""Reads `databaseUrl` as libpq does. asyncpg would send each parameter that it lacks to the server, as a setting."""

import os
import socket
import ssl
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, urlencode

from roger_contract.errors import RogerError

# libpq's parameters that asyncpg lacks, each with the values that ask for no more than asyncpg does anyway.
_UNSUPPORTED: dict[str, tuple[str, ...]] = {
    "channel_binding": ("disable", "prefer"),
    "client_encoding": ("auto", "utf8", "utf-8"),
    "gssdelegation": ("0",),
    "gssencmode": ("disable", "prefer"),
    "hostaddr": (),
    "load_balance_hosts": ("disable",),
    "replication": ("0", "false", "no", "off"),
    "require_auth": (),
    "requirepeer": (),
    "sslcertmode": ("allow",),
    "sslcompression": ("0",),
    "sslcrldir": (),
    "sslsni": ("1",),
}
_VERIFY_INSTEAD = "To be sure of the server without it, put sslmode=verify-full&sslrootcert=system in its place."
_FILES = ("sslrootcert", "sslcert", "sslkey", "sslcrl")
_KEEPALIVES = {
    "keepalives": (socket.SOL_SOCKET, socket.SO_KEEPALIVE),
    "keepalives_idle": (socket.IPPROTO_TCP, getattr(socket, "TCP_KEEPALIVE", None) or socket.TCP_KEEPIDLE),  # macOS
    "keepalives_interval": (socket.IPPROTO_TCP, socket.TCP_KEEPINTVL),
    "keepalives_count": (socket.IPPROTO_TCP, socket.TCP_KEEPCNT),
}
_MOST_SECONDS, _MOST_PROBES = 32767, 127  # that Linux takes for keepalives


@dataclass(frozen=True)
class DatabaseUrl:
    dsn: str = field(repr=False)  # with only what asyncpg or the server should see
    connect_timeout: int  # 0 if none is set
    socket_options: list[tuple[int, int, int]]  # for `setsockopt`, on a TCP connection


def parse(url: str) -> DatabaseUrl:
    """Split a URL into asyncpg's part and ours. Raises `bad_config`, naming any parameter that cannot be honoured."""
    address, _, query = url.partition("?")
    try:
        params = dict(parse_qsl(query, strict_parsing=True))
    except ValueError:
        raise malformed() from None
    for name, harmless in _UNSUPPORTED.items():
        if (value := params.pop(name, None)) is not None and value.lower() not in harmless:
            advice = _VERIFY_INSTEAD if name == "channel_binding" else "Remove it, if you can do without."
            raise refusal(name, f"asyncpg, the driver, does not support it. {advice}")
    if name := params.pop("fallback_application_name", ""):
        params.setdefault("application_name", name)
    _translate_tls(params)
    timeout, options = _pop_number(params, "connect_timeout") or 0, _pop_keepalives(params)
    return DatabaseUrl(f"{address}?{urlencode(params)}", timeout, options)


def malformed() -> RogerError:
    return RogerError("bad_config", "databaseUrl should look like postgresql://user:password@host/database.")


def refusal(parameter: str, why: str) -> RogerError:
    """Name a parameter, but never quote a value: a password may have strayed into it."""
    return RogerError("bad_config", f"Cannot honour {parameter} in databaseUrl: {why}")


def _translate_tls(params: dict[str, str]) -> None:
    for name, on, off in (("ssl", "true", "false"), ("requiressl", "1", "0")):  # older spellings of sslmode=require
        if (value := params.pop(name, off)) not in (on, off):
            raise refusal(name, "use sslmode instead.")
        if value == on and params.setdefault("sslmode", "require") in ("disable", "allow", "prefer"):
            raise refusal(name, "sslmode contradicts it. Remove one of them.")
    if params.get("sslrootcert") == "system":
        if params.setdefault("sslmode", "verify-full") != "verify-full":
            raise refusal("sslrootcert", "a public CA certifies anybody, so `system` needs sslmode=verify-full.")
        if not (bundle := ssl.get_default_verify_paths().cafile):
            raise refusal("sslrootcert", "this system's CA bundle was not found. Name a file, or set SSL_CERT_FILE.")
        params["sslrootcert"] = bundle
    for name in _FILES:
        if name in params and not os.access(params[name], os.R_OK):  # asyncpg's OSError would pass for an outage
            raise refusal(name, "its file is missing, or cannot be read.")


def _pop_keepalives(params: dict[str, str]) -> list[tuple[int, int, int]]:
    given = {name: value for name in _KEEPALIVES if (value := _pop_number(params, name)) is not None}
    if not given or not given.setdefault("keepalives", 1):
        return []
    return [(*_KEEPALIVES[name], value) for name, value in given.items() if value]  # 0 leaves the system's default


def _pop_number(params: dict[str, str], name: str) -> int | None:
    if (text := params.pop(name, None)) is None:
        return None
    most = _MOST_PROBES if name == "keepalives_count" else _MOST_SECONDS
    if not (text.isdecimal() and len(text) <= 5 and int(text) <= most):
        raise refusal(name, f"it should be a whole number, up to {most}.")
    return int(text)
