"""Admits a machine: by what URL it reaches the coordinator, which CA it trusts, and with what secret."""

import os
import re
from typing import Any
from urllib.parse import urlsplit

from roger_contract import addresses, trust, wire
from roger_contract.errors import RogerError
from roger_contract.loopback import is_loopback
from roger_contract.settings import CoordinatorSettings, HostSettings, coordinator_url, split_listen
from roger_coordinator.db.database import Tx
from roger_coordinator.trust import authority, hosts, tls
from roger_ops import configs


def local_url(settings: CoordinatorSettings) -> str | None:
    """Return the coordinator's URL on loopback, if it listens there. That is plain HTTP, whatever its TLS settings."""
    host, port = split_listen(settings.listen)
    if not is_loopback(host := tls.WILDCARDS.get(host, host)):
        return None
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def url_of(settings: CoordinatorSettings, given: str | None = None) -> str:
    url = checked_url(given, "--url") if given else settings.public_url or local_url(settings)
    if url is None:
        raise RogerError("bad_config", "Say how hosts reach the coordinator: set publicUrl in its config.")
    if settings.tls == "private" and (name := urlsplit(url).hostname) not in tls.names(settings):
        raise RogerError("bad_config", f"The certificate is not for {name}. Set publicUrl to {url}, and restart.")
    return url


def checked_url(url: str, flag: str) -> str:
    try:
        return coordinator_url(url.strip())
    except ValueError as error:
        raise wire.invalid(f"{flag}: {error}.") from None


def checked_name(name: str) -> str:
    if not re.fullmatch(addresses.HOST, name):
        raise wire.invalid("NAME: use up to 63 letters, digits, dots, - and _.", "name")
    return name


async def ca_for(tx: Tx, settings: CoordinatorSettings, url: str) -> str | None:
    return await tls.ca(tx, settings) if url.startswith("https:") else None


async def code(tx: Tx, settings: CoordinatorSettings, kind: str, name: str, url: str) -> str:
    ca = await ca_for(tx, settings, url)
    return trust.new_code(kind, url, name, authority.fingerprint(ca) if ca else None)


async def enrol(tx: Tx, name: str, url: str, path: str | None, ca: str | None = None) -> dict[str, Any]:
    """Add a host, and return its config. That is written before the commit, so no credential exists that nobody has."""
    kept = config_of(name, path) if path and os.path.exists(path) and os.path.getsize(path) else {}
    values = {"stateDir": f"{name}.state", **kept, "coordinatorUrl": url, "hostId": name, "namespace": tx.namespace}
    wire.parse(HostSettings, values | {"credential": "unchecked"})
    await hosts.withdraw_invitation(tx, name)
    values["credential"] = await hosts.add(tx, name)
    if ca:
        values["caFile"] = configs.write_ca(path, ca) if path else "ca.pem"
    if path:
        if "stateDir" not in kept:
            values["stateDir"] = os.path.join(os.path.dirname(os.path.abspath(path)), values["stateDir"])
        configs.write(path, values)
    return values


async def second_credential(tx: Tx, name: str) -> str:
    """Give a host another credential. The earlier ones stay valid until this one is confirmed."""
    await hosts.require_active(tx, name)
    await hosts.withdraw_invitation(tx, name)
    await hosts.grant(tx, name, credential := trust.new_credential())
    return credential


def store_credential(name: str, path: str, credential: str) -> None:
    configs.write(path, config_of(name, path) | {"credential": credential})


def config_of(name: str, path: str) -> dict[str, Any]:
    if (values := configs.read(path)).get("hostId") != name:
        raise RogerError("bad_config", f"{path} is not the config of {name}, and was left alone. Choose another file.")
    return values
