"""Chooses the proxy for the coordinator's URL, from the usual variables or the system's settings."""

from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from roger_contract.loopback import is_loopback


def for_url(url: str) -> str | None:
    """Return the proxy's URL, or None to connect directly.

    httpx can choose too, but it sends loopback through the proxy, and fails on some common `NO_PROXY` lists.
    """
    target, named = urlsplit(url), getproxies()
    host = target.hostname or ""
    if is_loopback(host) or proxy_bypass(target.netloc) or _is_in_a_network(host, named.get("no", "")):
        return None
    if not (proxy := named.get(target.scheme) or named.get("all")):
        return None
    scheme, _, rest = proxy.rpartition("://")
    return {"": "http", "socks": "socks5"}.get(scheme, scheme.lower()) + f"://{rest}"  # GNOME writes socks://


def _is_in_a_network(host: str, no_proxy: str) -> bool:
    """Tell whether an address matches an entry such as 10.0.0.0/8 or fd00::1, which urllib does not understand."""
    for entry in no_proxy.split(","):
        with suppress(ValueError):  # one of the two is a name
            if ip_address(host) in ip_network(entry.strip(), strict=False):
                return True
    return False
