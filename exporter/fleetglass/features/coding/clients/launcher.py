"""How a client, or any other agent's program, is started."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from fleetglass.core.errors import Invalid
from fleetglass.core.settings import Settings
from fleetglass.features.coding.clients.output import Output


class Command(NamedTuple):
    """One run of a client, which reads its prompt from standard input."""

    words: tuple[str, ...]
    output: Callable[[], Output] = Output
    # The id that its transcript will have, where we choose it.
    session: str = ""


class Launcher(NamedTuple):
    # A client's name, "kiro:AGENT" or "command:NAME".
    id: str
    title: str
    words: tuple[str, ...]
    # What is added to run it on one prompt, and to let it use every tool without asking.
    headless_options: tuple[str, ...] = ()
    trusting_options: tuple[str, ...] = ()
    output: Callable[[], Output] = Output
    # The option with which we can choose the id of its session.
    session_option: str = ""
    can_chat: bool = True
    # The variables that make it write its transcripts where we read them.
    variables: Callable[[Settings], Mapping[str, Path | None]] = lambda _: {}

    def chat(self, settings: Settings) -> tuple[str, ...]:
        if not self.can_chat:
            raise Invalid(f"{self.title} is a pipe command, which cannot chat. Use it in a pipe.")
        return (*self.words, *self._trust(settings))

    def headless(self, settings: Settings) -> Command:
        session = str(uuid4()) if self.session_option else ""
        named = (self.session_option, session) if session else ()
        words = (*self.words, *self.headless_options, *named, *self._trust(settings))
        return Command(words, self.output, session)

    def _trust(self, settings: Settings) -> tuple[str, ...]:
        return self.trusting_options if settings.trust_all_tools else ()
