"""A running Codex: which sessions it is writing, where, and with which model."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from fleetglass.core.files.documents import UNREADABLE, read_toml
from fleetglass.features.coding.clients.invocation import UNAVAILABLE, Invocation, Peers

_ROLLOUT = re.compile(r"/rollout-[\dT-]{19}-([\da-f-]{36})[^/]*\.jsonl$")


class CodexInvocation(Invocation):
    @property
    def home(self) -> Path:
        return self.home_in("CODEX_HOME", ".codex")

    @property
    def workplace(self) -> Path:
        return Path(os.path.normpath(Path(self.folder, *self.values("-C", "--cd")[-1:])))

    def current_sessions(self, peers: Peers) -> Iterator[str]:
        """It holds its rollouts open for writing. A fork only reads its parent's."""
        for process in self.processes:
            with suppress(*UNAVAILABLE):
                for file in process.open_files():
                    # Only Linux tells how a file was opened.
                    if getattr(file, "mode", "a") != "r" and (name := _ROLLOUT.search(file.path)):
                        yield name[1]

    def model(self) -> str:
        """The one that was asked for. Empty if none was, or if that is uncertain."""
        found = (re.fullmatch(r"model *= *(.+)", text) for text in self.values("-c", "--config"))
        chosen = [each[1].strip("'\"") for each in found if each] + self.values("-m", "--model")
        if chosen:
            return chosen[-1]
        home, folder = self.home, self.workplace
        profiles = [home / f"{name}.config.toml" for name in self.values("-p", "--profile")]
        model = next(filter(None, map(_model_in, [*profiles, home / "config.toml"])), "")
        # A project's configuration counts only if the project is trusted.
        projects = (each / ".codex" for each in (folder, *folder.parents))
        others = {_model_in(each / "config.toml") for each in projects if each != home}
        return model if others <= {model, ""} else ""


def _model_in(path: Path) -> str:
    with suppress(*UNREADABLE):
        return str(read_toml(path).get("model", ""))
    return ""
