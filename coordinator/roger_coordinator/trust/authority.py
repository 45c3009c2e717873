"""Runs the private CA, and signs server certificates with it."""

import base64
import hashlib
import ipaddress
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from roger_coordinator.db.database import Tx

CERTIFICATE_LIFE = timedelta(days=30)
_CA_LIFE = timedelta(days=100 * 365)  # hosts pin it, so its end would cut off every one of them at once
_SKEW = timedelta(days=1)  # for a host whose clock is behind
_PEM = serialization.Encoding.PEM


@dataclass(frozen=True)
class KeyPair:
    """A certificate and its private key, both in PEM."""

    certificate: str
    private_key: str = field(repr=False)


async def load(tx: Tx) -> KeyPair:
    """Load the CA, or make it on first use. Whoever loses a race to make it breaks an index, and is run again."""
    if row := await tx.db.fetchrow("SELECT certificate, private_key FROM authority"):
        return KeyPair(*row)
    made = create(tx.namespace, datetime.now(UTC))
    await tx.db.execute("INSERT INTO authority VALUES (true, $1, $2)", made.certificate, made.private_key)
    return made


def create(namespace: str, now: datetime) -> KeyPair:
    key, name = ec.generate_private_key(ec.SECP256R1()), _name(f"Roger-Wilco CA of {namespace}")
    draft = _draft(name, name, key, now, _CA_LIFE, is_ca=True)
    return _pair(draft.sign(key, hashes.SHA256()), key)


def issue(ca: KeyPair, names: Iterable[str], now: datetime) -> KeyPair:
    signer = serialization.load_pem_private_key(ca.private_key.encode(), None)
    assert isinstance(signer, ec.EllipticCurvePrivateKey)
    issuer = x509.load_pem_x509_certificate(ca.certificate.encode()).subject
    key = ec.generate_private_key(ec.SECP256R1())
    draft = (
        _draft(issuer, _name("Roger-Wilco coordinator"), key, now, CERTIFICATE_LIFE, is_ca=False)
        .add_extension(x509.SubjectAlternativeName([_alternative(name) for name in names]), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
    )
    return _pair(draft.sign(signer, hashes.SHA256()), key)


def certificates_in(pem: bytes) -> str:
    """Extract the certificates from PEM text, without any key. Raises ValueError if there are none."""
    return "".join(found.public_bytes(_PEM).decode() for found in x509.load_pem_x509_certificates(pem))


def fingerprint(pem: str) -> str:
    """Hash every certificate of a bundle with SHA-256, so that none can be slipped in."""
    found = x509.load_pem_x509_certificates(pem.encode())
    digest = hashlib.sha256(b"".join(one.public_bytes(serialization.Encoding.DER) for one in found)).digest()
    return base64.urlsafe_b64encode(digest).decode().rstrip("=")


def _draft(
    issuer: x509.Name, subject: x509.Name, key: ec.EllipticCurvePrivateKey, now: datetime, life: timedelta, is_ca: bool
) -> x509.CertificateBuilder:
    """Start a certificate, with the extensions that strict verification (the default from Python 3.13) asks for."""
    usage = x509.KeyUsage(
        digital_signature=not is_ca,
        key_cert_sign=is_ca,
        crl_sign=is_ca,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number(), now - _SKEW, now + life)
        .add_extension(x509.BasicConstraints(ca=is_ca, path_length=0 if is_ca else None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _alternative(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name.encode("idna").decode())


def _pair(certificate: x509.Certificate, key: ec.EllipticCurvePrivateKey) -> KeyPair:
    secret = key.private_bytes(_PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return KeyPair(certificate.public_bytes(_PEM).decode(), secret.decode())
