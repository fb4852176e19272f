"""Self-signed certificates for a server's `tls`."""

import ssl
import subprocess
from pathlib import Path


class Certificate:
    def __init__(self, folder: Path, names="IP:127.0.0.1", days=2, kind="ec -pkeyopt ec_paramgen_curve:P-256"):
        folder.mkdir(exist_ok=True)
        self.file, self.key = folder / "cert.pem", folder / "key.pem"
        command = f"openssl req -x509 -newkey {kind} -nodes -days {days} -subj /CN=test -addext subjectAltName={names}"
        subprocess.run([*command.split(), "-keyout", self.key, "-out", self.file], check=True, capture_output=True)
        self.config = f"tls: {{certificate: {self.file}, key: {self.key}}}\n"
        self.trust = ssl.create_default_context(cafile=self.file)
        self.env = {"SSL_CERT_FILE": str(self.file)}
