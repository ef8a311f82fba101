"""The certificate by which a fleet's machines know each other.

They all share one, because Dask gives every holder the same power. Its authority's key is never
saved, so no other can be issued.
"""

import os
import ssl
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from lab.errors import BadInput, Refused
from lab.home import lab_home

LIFE = timedelta(days=730)
CLOCK_SKEW = timedelta(days=1)
_UNUSABLE = (ssl.SSLError, ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm, x509.InvalidVersion)


@dataclass(frozen=True, slots=True)
class Certificates:
    folder: Path

    @property
    def authority(self) -> Path:
        return self.folder / "ca.pem"

    @property
    def certificate(self) -> Path:
        return self.folder / "cert.pem"

    @property
    def key(self) -> Path:
        return self.folder / "key.pem"

    def check(self) -> None:
        remedy = "Copy the scheduler's folder of certificates there, or name it with --tls."
        for path in (self.authority, self.certificate, self.key):
            if not path.is_file():
                raise BadInput(f"There is no {path.name} in {self.folder}. {remedy}")
        if self.key.stat().st_mode & 0o077:
            raise Refused(
                f"Other users can read {self.key}, which lets them run code on the fleet. "
                f"Run `chmod 600 {self.key}`."
            )
        try:
            ssl.create_default_context(cafile=self.authority).load_cert_chain(self.certificate, self.key, "")
            certificate = x509.load_pem_x509_certificate(self.certificate.read_bytes())
            certificate.verify_directly_issued_by(x509.load_pem_x509_certificate(self.authority.read_bytes()))
        except _UNUSABLE:
            raise BadInput(f"The files in {self.folder} are damaged or of different sets. {remedy}") from None
        if (starts := certificate.not_valid_before_utc) > datetime.now(UTC):
            raise BadInput(
                f"{self.certificate} is not valid until {starts:%Y-%m-%d}. Check this machine's clock."
            )
        if (expires := certificate.not_valid_after_utc) < datetime.now(UTC):
            raise BadInput(
                f"{self.certificate} expired on {expires:%Y-%m-%d}. Remove its folder, run "
                "`simlab certificates`, and copy the new one to every machine."
            )

    def make(self) -> None:
        """Makes a new set of certificates. The folder appears whole or not at all."""
        if self.folder.exists() and any(self.folder.iterdir()):
            raise BadInput(
                f"{self.folder} is not empty and was left as it is. Name a new folder, or remove that one."
            )
        authority_key, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
        private = key.private_bytes(
            serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.folder.parent) as parent:
            draft = Certificates(Path(parent, "draft"))
            draft.folder.mkdir(mode=0o700)
            draft.authority.write_bytes(_signed(authority_key, by=authority_key))
            draft.certificate.write_bytes(_signed(key, by=authority_key))
            with open(draft.key, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                file.write(private)
            draft.folder.rename(self.folder)


def certificates_in(folder: Path | None) -> Certificates:
    return Certificates(folder.resolve() if folder else lab_home() / "certificates")


def _signed(key: ec.EllipticCurvePrivateKey, *, by: ec.EllipticCurvePrivateKey) -> bytes:
    authority = x509.Name.from_rfc4514_string("CN=simlab fleet authority")
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(
        issuer_name=authority,
        subject_name=authority if key is by else x509.Name.from_rfc4514_string("CN=simlab fleet"),
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - CLOCK_SKEW,
        not_valid_after=now + LIFE,
    ).add_extension(x509.BasicConstraints(ca=key is by, path_length=None), critical=True)
    return builder.sign(by, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
