"""A private certificate authority."""

import subprocess


class Authority:
    def __init__(self, folder, name="ca"):
        self.folder, self.certificate, self.key = folder, *self.paths(folder, name)
        self.make(name, "-addext", "keyUsage=keyCertSign")

    @staticmethod
    def paths(folder, name):
        return str(folder / f"{name}.pem"), str(folder / f"{name}.key")

    def make(self, name, *options):
        certificate, key = self.paths(self.folder, name)
        command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-days", "2"]
        command += ["-subj", f"/CN={name}", "-out", certificate, "-keyout", key, *options]
        subprocess.run(command, check=True, capture_output=True)
        return certificate, key

    def issue(self, name, holder="IP:127.0.0.1"):
        """Returns the paths of a certificate and its key."""
        extensions = ["-addext", f"subjectAltName={holder}", "-addext", "basicConstraints=CA:FALSE"]
        return self.make(name, "-CA", self.certificate, "-CAkey", self.key, *extensions)
