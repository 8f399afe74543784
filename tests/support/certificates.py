"""A throwaway certificate authority for the test cluster."""

import datetime
import ipaddress

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID


class Authority:
    """Writes `ca.crt`, and `NAME.crt` with `NAME.key` for each certificate that it issues."""

    def __init__(self, folder):
        self.folder = folder
        self.key = ec.generate_private_key(ec.SECP256R1())
        self.subject = x509.Name.from_rfc4514_string("CN=test-ca")
        # Python 3.13 verifies strictly, and then wants a key usage on the authority.
        signs_certificates = x509.KeyUsage(True, False, False, False, False, True, False, False, False)
        self._write("ca", self.subject, self.key, x509.BasicConstraints(True, None), signs_certificates)

    def issue(self, name, subject, addresses=(), hosts=()):
        extensions = [
            x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH])
        ]
        names = [x509.IPAddress(ipaddress.ip_address(address)) for address in addresses]
        names += [x509.DNSName(host) for host in hosts]
        if names:
            extensions.append(x509.SubjectAlternativeName(names))
        key = ec.generate_private_key(ec.SECP256R1())
        self._write(name, x509.Name.from_rfc4514_string(subject), key, *extensions)

    def _write(self, name, subject, key, *extensions):
        now = datetime.datetime.now(datetime.UTC)
        builder = x509.CertificateBuilder(
            issuer_name=self.subject,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - datetime.timedelta(hours=1),
            not_valid_after=now + datetime.timedelta(days=7),
        )
        for extension in (
            *extensions,
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self.key.public_key()),
        ):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        pem = serialization.Encoding.PEM
        (self.folder / f"{name}.crt").write_bytes(builder.sign(self.key, hashes.SHA256()).public_bytes(pem))
        (self.folder / f"{name}.key").write_bytes(
            key.private_bytes(
                pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
            )
        )
