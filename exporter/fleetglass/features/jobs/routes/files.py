"""The text of a fleet's files, read on demand: only inside their folder, and redacted."""

from pathlib import Path
from typing import Self

from pydantic import BaseModel

from fleetglass.core.errors import NotFound
from fleetglass.core.privacy.redaction import redact
from fleetglass.features.jobs.rules.diagnosis import is_error_like
from fleetglass.features.jobs.sources.log_windows import last_text

# However large the file, no more is read for one refresh of a page.
MAX_BYTES = 128 << 10


class Line(BaseModel):
    text: str
    error: bool

    @classmethod
    def of(cls, text: str) -> Self:
        return cls(text=text, error=is_error_like(text))


def last_lines(folder: Path, name: str) -> list[str]:
    path = (folder / name).resolve()
    if path.parent != folder.resolve() or not path.is_file():
        raise NotFound(f"{name} is not a file inside {folder}. Links out of it are not followed.")
    with path.open("rb") as file:
        lines = last_text(file, MAX_BYTES)
        # The first line was cut, and half a secret is not recognised.
        cut = file.tell() > MAX_BYTES
    return redact("\n".join(lines[cut:])).split("\n")
