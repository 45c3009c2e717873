"""Tells which hosts are this machine, where a connection needs no TLS and no proxy."""

import ipaddress


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
