"""The keys and certificates that an API server needs."""

import base64
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.rig import rbac
from tests.rig.ports import LOOPBACK

_AUTHORITY = "trimtab test authority"
_SIGNS_CERTIFICATES = x509.KeyUsage(
    digital_signature=True,
    content_commitment=False,
    key_encipherment=False,
    data_encipherment=False,
    key_agreement=False,
    key_cert_sign=True,
    crl_sign=False,
    encipher_only=False,
    decipher_only=False,
)


@dataclass(frozen=True)
class Certificates:
    authority: Path
    serving: Path
    serving_key: Path
    signing_key: Path
    client: Path
    """It names Cluster Autoscaler's account."""
    client_key: Path

    def trusting(self, url: str) -> dict[str, str]:
        """The cluster's entry in a kubeconfig."""
        return {"server": url, "certificate-authority-data": base64.b64encode(self.authority.read_bytes()).decode()}


def write_certificates(directory: Path) -> Certificates:
    authority_key, serving_key, signing_key, client_key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(4))
    authority = (
        _draft(_AUTHORITY, authority_key, authority_key)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(_SIGNS_CERTIFICATES, critical=True)
    )
    serving = _draft("kube-apiserver", serving_key, authority_key).add_extension(
        x509.SubjectAlternativeName([x509.IPAddress(ip_address(LOOPBACK))]), critical=False
    )
    client = _draft(f"system:serviceaccount:{rbac.NAMESPACE}:{rbac.ACCOUNT}", client_key, authority_key)
    names = ("ca.crt", "tls.crt", "tls.key", "tokens.key", "client.crt", "client.key")
    files = Certificates(*(directory / name for name in names))
    for path, draft in ((files.authority, authority), (files.serving, serving), (files.client, client)):
        path.write_bytes(draft.sign(authority_key, hashes.SHA256()).public_bytes(Encoding.PEM))
    for path, key in (
        (files.serving_key, serving_key),
        (files.signing_key, signing_key),
        (files.client_key, client_key),
    ):
        path.touch(mode=0o600)
        path.write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()))
    return files


def _draft(
    subject: str, key: ec.EllipticCurvePrivateKey, issuer_key: ec.EllipticCurvePrivateKey
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return (
        x509.CertificateBuilder()
        .subject_name(x509.Name.from_rfc4514_string(f"CN={subject}"))
        .issuer_name(x509.Name.from_rfc4514_string(f"CN={_AUTHORITY}"))
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + timedelta(days=30))
        # From 3.13 on, Python refuses a chain without these identifiers.
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer_key.public_key()), critical=False)
    )
