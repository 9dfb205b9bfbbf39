"""Single-use links, and the sessions that they are exchanged for.

Each is an empty file in the state folder, so that another process can issue a link and a restart
signs nobody out. A file's name is a hash keyed by the token: a new token ends them all.
The token is read at each use, so that revoking it needs no restart.
"""

import hmac
import secrets
import time
from contextlib import suppress
from pathlib import Path

from fleetglass.core.pipeline.drop import audit
from fleetglass.core.settings import Settings, private_folder
from fleetglass.core.settings.folder import SIGN_IN
from fleetglass.sidecar.token import TOKEN_BYTES, current_token, ensure_token

# A link stays in scrollback, so an unused one must not last.
LINK_SECONDS = 3600
SESSION_SECONDS = 30 * 86400


class Passes:
    """Secrets of one kind, each good for a time from when it was issued."""

    def __init__(self, settings: Settings, kind: str, seconds: int) -> None:
        self._settings = settings
        self._folder = settings.home / SIGN_IN / kind
        self._seconds = seconds

    def issue(self) -> str:
        ensure_token(self._settings)
        for path in private_folder(self._folder).iterdir():
            if not self._fresh(path):
                path.unlink(missing_ok=True)
        secret = secrets.token_urlsafe(TOKEN_BYTES)
        self._path(secret).touch(0o600)
        return secret

    def holds(self, secret: str) -> bool:
        return self._fresh(self._path(secret))

    def use_up(self, secret: str) -> bool:
        """True for only one caller, however many come at once."""
        held = self.holds(secret)
        with suppress(FileNotFoundError):
            self._path(secret).unlink()
            return held
        return False

    def _path(self, secret: str) -> Path:
        token = current_token(self._settings)
        return self._folder / hmac.digest(token, secret.encode(), "sha256").hex()

    def _fresh(self, path: Path) -> bool:
        with suppress(FileNotFoundError):
            return time.time() - path.stat().st_mtime < self._seconds
        return False


class SignIn:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        ensure_token(settings)
        self.codes = Passes(settings, "links", LINK_SECONDS)
        self.sessions = Passes(settings, "sessions", SESSION_SECONDS)

    def new_link(self) -> str:
        """The code is in the fragment, which browsers send to no server and in no Referer."""
        return f"http://127.0.0.1:{self._settings.port}/#code={self.codes.issue()}"

    def redeem(self, code: str) -> str | None:
        """A new session, if the code is good."""
        if not self.codes.use_up(code):
            return None
        audit(self._settings, "session.start", "", "page")
        return self.sessions.issue()

    def via(self, secret: str) -> str | None:
        """What an audit record calls the bearer of a secret; None for a stranger."""
        token = current_token(self._settings)
        if token and secrets.compare_digest(secret.encode(), token):
            return "api"
        return "page" if self.sessions.holds(secret) else None
