"""Which certificates are trusted: those of a pinned CA, or else the system's."""

import os
import ssl

import truststore

from roger_contract.errors import RogerError


def trust(ca_file: str | None) -> ssl.SSLContext:
    """Trust this CA alone, or the system's store if none is given."""
    if not ca_file:
        return system_trust()
    try:
        return ssl.create_default_context(cafile=ca_file)
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise RogerError("bad_config", f"Cannot use caFile {ca_file}: {cause}.") from None


def system_trust() -> ssl.SSLContext:
    """Trust what OpenSSL's variables name, or else the operating system's store, which on macOS is the Keychain."""
    if os.environ.get("SSL_CERT_FILE") or os.environ.get("SSL_CERT_DIR"):
        return ssl.create_default_context()
    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def unverified() -> ssl.SSLContext:
    """Accept any certificate. No secret may be sent with this."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
