"""Where a signal goes, and how to get there."""

import base64
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, unquote, urlsplit

from fleetglass.core.errors import Problem

_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
# Shorter values, such as a tenant called 1, would mask parts of every message.
MIN_SECRET_CHARS = 4
# The characters of a secret in a file. None of them means anything to a shell or to nginx.
SECRET_CHARS = "A-Za-z0-9+/=_-"


@dataclass(frozen=True)
class Endpoint:
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    grpc: bool = False
    # "gzip", "deflate" or nothing.
    compression: str = ""
    timeout: float = 10
    ca_file: str = ""
    certificate_file: str = ""
    key_file: str = ""
    # Holds a bearer token. Each request reads it, since a gateway may write it after we start.
    secret_file: Path | None = None

    @property
    def address(self) -> str:
        """The URL without what could be a credential, for the ledger and for messages."""
        parts = urlsplit(self.url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"

    @property
    def may_use_proxy(self) -> bool:
        """A proxy cannot reach this machine's loopback, and must not see what goes there."""
        return not _LOOPBACK.fullmatch(urlsplit(self.url).hostname or "")

    @property
    def secrets(self) -> list[str]:
        """Whatever could be a credential, in each form a backend might quote, longest first."""
        url = urlsplit(self.url)
        found = [value.rpartition(" ")[2] for value in self.headers.values()]
        found += [url.query, *(value for _, value in parse_qsl(url.query))]
        with suppress(OSError, Problem):
            found += [value.removeprefix("Bearer ") for value in self.authorization().values()]
        if url.username is not None:
            user, password = unquote(url.username), unquote(url.password or "")
            found += [password or user, basic(user, password).removeprefix("Basic ")]
        with suppress(ValueError):
            pair = base64.b64decode(self.headers.get("authorization", "").removeprefix("Basic "))
            found.append(pair.decode().partition(":")[2])
        return sorted((s for s in found if len(s) >= MIN_SECRET_CHARS), key=len, reverse=True)

    def authorization(self) -> dict[str, str]:
        """The header with the file's secret, or none while there is no such file."""
        try:
            secret = self.secret_file and read_secret(self.secret_file)
        except FileNotFoundError:
            return {}
        return {"authorization": f"Bearer {secret}"} if secret else {}

    def checked(self, origin: str) -> "Endpoint":
        """Itself, or a Problem that names the settings it came from and repeats no secret."""
        try:
            parts = urlsplit(self.url)
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError:
            valid = False
        if not valid or not self.url.isprintable():
            raise Problem(f"{origin} is not an http:// or https:// URL. Correct it.")
        for name, value in self.headers.items():
            if not (_HEADER_NAME.fullmatch(name) and value.isascii() and value.isprintable()):
                raise Problem(f"A header for {origin} holds a character that HTTP forbids. Fix it.")
        for file in filter(None, (self.ca_file, self.certificate_file, self.key_file)):
            if not os.path.isfile(file):
                raise Problem(f"{file}, a TLS file for {origin}, is not there. Correct its path.")
        return self


def read_secret(path: Path) -> str:
    secret = path.read_text("utf-8-sig", errors="replace").strip()
    if not re.fullmatch(f"[{SECRET_CHARS}]*", secret):
        raise Problem(f"{path} holds more than a secret of letters, digits and +/=_-. Correct it.")
    return secret


def basic(user: str, password: str) -> str:
    """The `authorization` header for a user and password."""
    return f"Basic {base64.b64encode(f'{user}:{password}'.encode()).decode()}"
