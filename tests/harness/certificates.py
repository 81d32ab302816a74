"""Certificates and key stores from the openssl command."""

import ssl
from dataclasses import dataclass
from pathlib import Path

from harness.process import run_command

EC_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256")
RSA_KEY = ("-newkey", "rsa:2048")


@dataclass(frozen=True)
class Identity:
    certificate: Path
    key: Path

    def issue(
        self, name: str, alternative_names: str | None, key_type: tuple[str, ...] = EC_KEY, *, is_ca: bool = False
    ) -> "Identity":
        extensions = [f"basicConstraints=critical,CA:{str(is_ca).upper()}"]
        extensions += [f"subjectAltName={alternative_names}"] if alternative_names else []
        arguments = [word for extension in extensions for word in ("-addext", extension)]
        issuer = ("-CA", str(self.certificate), "-CAkey", str(self.key))
        return create_identity(self.certificate.parent, name, *key_type, *issuer, *arguments)

    def create_client_context(self, client: "Identity | None" = None) -> ssl.SSLContext:
        """Returns a context that trusts only this certificate."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(self.certificate)
        if client:
            context.load_cert_chain(client.certificate, client.key)
        return context


def create_identity(directory: Path, name: str, *arguments: str) -> Identity:
    identity = Identity(directory / f"{name}.crt", directory / f"{name}.key")
    outputs = ("-out", identity.certificate, "-keyout", identity.key)
    run_command("openssl", "req", "-x509", "-noenc", "-subj", f"/CN={name}", *outputs, *arguments)
    return identity


def create_authority(directory: Path, name: str) -> Identity:
    return create_identity(directory, name, *EC_KEY)
