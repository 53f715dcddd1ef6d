"""Where a server is and how to trust it, from Cluster Autoscaler's cloud config or from its expander's flags."""

import re
import ssl
from pathlib import Path

import msgspec
import yaml

from trimtab.model.duration import parse_duration
from trimtab.model.errors import BadInput

_ADDRESS = re.compile(r"(?:\[[^\s\[\]]+\]|[\w.%-]*):([0-9]{1,5})|unix:\S+", re.ASCII)


class Endpoint(msgspec.Struct, frozen=True):
    address: str
    cacert: str = ""
    """Without it there is no TLS."""
    cert: str = ""
    key: str = ""
    timeout: float = 5

    def certificates(self) -> tuple[bytes | None, ...]:
        """The authority, the key and the certificate, as they are now. gRPC would not say which one is broken."""
        context, blamed = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT), self.cacert
        try:
            files = tuple(Path(path).read_bytes() if path else None for path in (self.cacert, self.key, self.cert))
            context.load_verify_locations(self.cacert)
            if self.cert:
                blamed = f"{self.cert} with the key {self.key}"
                context.load_cert_chain(self.cert, self.key, password="")
        except (ssl.SSLError, ValueError) as error:
            raise BadInput(f"{blamed} is no usable certificate; give PEM files, and a key with no password") from error
        except OSError as error:
            raise BadInput(f"cannot read {error.filename}: {error.strerror}; check the path") from error
        return files


class _CloudConfig(msgspec.Struct):
    address: str
    cacert: str = ""
    cert: str = ""
    key: str = ""
    grpc_timeout: str = "5s"


def parse_address(text: str) -> str:
    match = _ADDRESS.fullmatch(text)
    if not match or not 0 < int(match[1] or 1) < 65536:
        raise BadInput(f"{text!r} is not an address; write HOST:PORT")
    return f"localhost{text}" if text.startswith(":") else text


def parse_cloud_config(path: str, text: str) -> Endpoint:
    try:
        fields = yaml.safe_load(text)
        if isinstance(fields, dict):  # Go reads keys in any case, and passes over empty and unknown ones.
            fields = {str(key).lower(): value for key, value in fields.items() if value is not None}
        config = msgspec.convert(fields, _CloudConfig)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).split())
        raise BadInput(f"{path} is not a cloud config ({cause}); write YAML like `address: HOST:PORT`") from error
    try:
        if not (timeout := parse_duration(config.grpc_timeout)):
            raise BadInput("grpc_timeout is 0; write it like 5s")
        if config.cert and not (config.key and config.cacert):
            raise BadInput("cert needs key and cacert too; give all three, or none for no TLS")
        files = (config.cacert, config.cert, config.key) if config.cert else ("", "", "")
        return Endpoint(parse_address(config.address), *files, timeout)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error
