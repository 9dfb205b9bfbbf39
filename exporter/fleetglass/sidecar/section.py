"""What a feature adds to the sidecar, and what it is given to work with."""

from asyncio import CancelledError
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from fastapi import APIRouter
from starlette.requests import HTTPConnection

from fleetglass.core.errors import explain
from fleetglass.core.ledger.view import View
from fleetglass.core.pipeline.drop import audit
from fleetglass.core.records.clock import wall_clock
from fleetglass.core.signals.state import State
from fleetglass.sidecar.changes import Changes
from fleetglass.sidecar.sign_in import SignIn


@dataclass(frozen=True)
class Page:
    """An empty shell, which anyone on this machine may fetch."""

    path: str
    title: str
    # Fetched with the page's own query, and kept fresh. Without one, its scripts fill `<main>`.
    fragment: str = ""
    # Whether the navigation lists it.
    listed: bool = False
    # Names in `static/`.
    scripts: tuple[str, ...] = ()
    styles: tuple[str, ...] = ()
    # For a library that writes `<style>` elements.
    inline_styles: bool = False


@dataclass(frozen=True)
class Feature:
    router: APIRouter = field(default_factory=APIRouter)
    pages: tuple[Page, ...] = ()
    # Names in `static/` that every page loads. They may add controls to the header's `#tools`.
    scripts: tuple[str, ...] = ()
    styles: tuple[str, ...] = ()
    # Both run in the server's event loop: before the sidecar's first answer, and as it stops.
    start: Callable[[], Awaitable[None]] | None = None
    stop: Callable[[], Awaitable[None]] | None = None


class Sidecar:
    def __init__(self, state: State) -> None:
        self.settings = state.settings
        self.ledger = state.ledger
        self.sign_in = SignIn(state.settings)
        self.changes = Changes()
        state.on_change.append(self.changes.notify)

    @contextmanager
    def view(self) -> Iterator[View]:
        """The fleet now. The exporter's loop waits until the block ends."""
        with self.ledger.db.transaction():
            try:
                yield View(self.settings, self.ledger, wall_clock())
                return
            except Exception as error:
                # Nothing was written, and a rollback would empty the ledger's caches.
                failure = error
        raise failure

    @contextmanager
    def audited(
        self, caller: HTTPConnection, action: str, target: str, detail: str = ""
    ) -> Iterator[None]:
        """Leave a record of what the block does, or of why it could not."""
        caller.state.audited = True
        try:
            yield
        except CancelledError:
            audit(self.settings, action, target, caller.state.via, f"{detail} aborted".lstrip())
            raise
        except Exception as error:
            audit(self.settings, action, target, caller.state.via, detail, explain(error))
            raise
        audit(self.settings, action, target, caller.state.via, detail)

    @contextmanager
    def action(
        self, caller: HTTPConnection, action: str, target: str, detail: str = ""
    ) -> Iterator[View]:
        with self.audited(caller, action, target, detail), self.view() as view:
            yield view
