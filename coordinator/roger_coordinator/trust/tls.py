"""Chooses the certificate that the coordinator presents. Each connection asks anew, so none needs a restart."""

import logging
import os
import ssl
import tempfile
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Protocol
from urllib.parse import urlsplit

from roger_contract.errors import RogerError
from roger_contract.loopback import is_loopback
from roger_contract.settings import CoordinatorSettings, split_listen
from roger_coordinator.db.database import Database, Tx
from roger_coordinator.trust import authority

log = logging.getLogger(__name__)

WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # each with the loopback address that it includes


class Certificate(Protocol):
    def context(self) -> ssl.SSLContext: ...


def check(settings: CoordinatorSettings) -> None:
    if bool(settings.cert_file) != bool(settings.key_file):
        raise RogerError("bad_config", "certFile and keyFile go together. Set both, even if they name one file.")
    if settings.tls and settings.cert_file:
        raise RogerError("bad_config", f'tls is "{settings.tls}", so certFile would not be used. Remove one of them.')
    if settings.tls == "private" and settings.ca_file:
        raise RogerError("bad_config", 'tls is "private", so caFile would not be used. Remove one of them.')
    if not (settings.tls or settings.cert_file or is_loopback(split_listen(settings.listen)[0])):
        raise RogerError(
            "bad_config",
            f'Plain HTTP on {settings.listen} would expose credentials and mail. Set tls to "private" for a CA of '
            'its own, or set certFile and keyFile, or set tls to "proxy" if a proxy in front of it ends TLS.',
        )


def names(settings: CoordinatorSettings) -> list[str]:
    """List the names that a private certificate is good for."""
    wanted = [urlsplit(settings.public_url or "").hostname, split_listen(settings.listen)[0], "localhost"]
    return [name for name in dict.fromkeys([*wanted, *WILDCARDS.values()]) if name and name not in WILDCARDS]


async def ca(tx: Tx, settings: CoordinatorSettings) -> str | None:
    """Return the CA that hosts must trust, or None if the usual ones will do."""
    if settings.tls == "private":
        return (await authority.load(tx)).certificate
    if not settings.ca_file:
        return None
    try:
        with open(settings.ca_file, "rb") as file:
            return authority.certificates_in(file.read())
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it holds no PEM certificate"
        raise RogerError("bad_config", f"Cannot use caFile {settings.ca_file}: {cause}.") from None


async def certificate(database: Database, settings: CoordinatorSettings) -> Certificate | None:
    check(settings)
    if settings.cert_file and settings.key_file:
        return Supplied(settings.cert_file, settings.key_file)
    return Private(await database.transact(authority.load), names(settings)) if settings.tls == "private" else None


class Private:
    """A certificate from the private CA, renewed after a third of its life, or if the clock has been set back."""

    def __init__(self, signer: authority.KeyPair, valid_for: list[str]) -> None:
        self.clock: Callable[[], datetime] = lambda: datetime.now(UTC)
        self._signer, self._names = signer, valid_for
        self._renew()

    def context(self) -> ssl.SSLContext:
        if not self._issued_at <= self.clock() < self._issued_at + authority.CERTIFICATE_LIFE / 3:
            try:
                self._renew()
            except RogerError as error:
                log.warning("keeping the last certificate: %s", error.message)
        return self._context

    def _renew(self) -> None:
        pair = authority.issue(self._signer, self._names, now := self.clock())
        try:
            with tempfile.NamedTemporaryFile("w", prefix="roger-") as file:  # `ssl` reads only from files
                file.write(pair.certificate + pair.private_key)
                file.flush()
                self._context, self._issued_at = _context(file.name, file.name), now
        except OSError as error:
            raise RogerError("bad_config", f"Cannot write a temporary file: {error.strerror}. Check TMPDIR.") from None
        log.info("issued a certificate for %s", ", ".join(self._names))


class Supplied:
    """The operator's files, read again when they change. Between the writes of the two, the last pair serves."""

    def __init__(self, cert_file: str, key_file: str) -> None:
        self._files = cert_file, key_file
        self._read = self._versions()
        self._context = self._load()

    def context(self) -> ssl.SSLContext:
        if (versions := self._versions()) != self._read:
            self._read = versions
            try:
                self._context = self._load()
                log.info("read the new certificate in %s", self._files[0])
            except RogerError as error:
                log.warning("keeping the last certificate: %s", error.message)
        return self._context

    def _versions(self) -> list[tuple[int, int, int]]:
        try:
            return [(stat.st_ino, stat.st_ctime_ns, stat.st_size) for stat in map(os.stat, self._files)]
        except OSError:
            return []

    def _load(self) -> ssl.SSLContext:
        try:
            return _context(*self._files)
        except OSError as error:
            unfit = "they should be a PEM certificate, and its key with no passphrase"
            cause = unfit if isinstance(error, ssl.SSLError) else error.strerror
            cert_file, key_file = self._files
            raise RogerError(
                "bad_config", f"Cannot use certFile {cert_file} and keyFile {key_file}: {cause}."
            ) from None


def _context(cert_file: str, key_file: str) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.load_cert_chain(cert_file, key_file, password="")  # or OpenSSL would ask at the terminal
    return context
