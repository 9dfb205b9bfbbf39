"""Whether a Pizza Bot inbox answers. It publishes no file format, so this is all we know of it."""

import time
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import msgspec

from fleetglass.core.files.documents import UNREADABLE

TIMEOUT_SECONDS = 2
# Both answers are a few fields.
MAX_ANSWER_BYTES = 64 << 10


def is_loopback(url: str) -> bool:
    try:
        parts = urlsplit(url)
        host = parts.hostname or ""
        plain = parts.scheme == "http" and "@" not in parts.netloc and parts.port != 0
        return plain and (host == "localhost" or ip_address(host).is_loopback)
    except ValueError:
        return False


def is_available(url: str) -> bool:
    import httpx

    # Neither a proxy nor a redirect may take the request off this machine. As only plain HTTP
    # is spoken, no certificates need loading.
    with httpx.Client(timeout=TIMEOUT_SECONDS, trust_env=False, verify=False) as client:

        def ask(path: str) -> dict[str, Any]:
            body, deadline = b"", time.monotonic() + TIMEOUT_SECONDS
            with client.stream("GET", url.rstrip("/") + path) as response:
                for piece in response.raise_for_status().iter_bytes():
                    body += piece
                    if len(body) > MAX_ANSWER_BYTES or time.monotonic() > deadline:
                        return {}
            return msgspec.json.decode(body, type=dict[str, Any])

        try:
            if ask("/ping").get("status") != "Healthy":
                return False
            about = ask("/")
        except (httpx.HTTPError, httpx.InvalidURL, *UNREADABLE):
            return False
    return (about.get("service"), about.get("protocolVersion")) == ("pizza-bot", 1)
