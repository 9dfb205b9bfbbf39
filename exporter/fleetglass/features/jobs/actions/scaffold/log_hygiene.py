"""Archiving large logs, and cutting them down to their last lines."""

import gzip
import hashlib
import os
from collections import deque
from datetime import datetime
from io import FileIO
from pathlib import Path
from stat import S_IMODE

import psutil

from fleetglass.core.errors import Conflict, explain, printable
from fleetglass.core.files.documents import files_in, version_of
from fleetglass.core.files.fleet_files import numbered
from fleetglass.core.files.private_files import drafted
from fleetglass.core.files.tail import USUALLY_KEPT
from fleetglass.core.settings import Settings
from fleetglass.features.jobs.sources.agents_directory import state_root

# Several times as fast as the default level, for a few percent in size.
COMPRESSION = 6


def run(settings: Settings) -> int:
    status, limit = 0, settings.big_log_mb * (1 << 20)
    logs = sorted(map(Path, files_in(state_root(settings) / "logs", ".log")))
    large = [log for log in logs if not log.is_symlink() and log.stat().st_size >= limit]
    for log in large:
        try:
            outcome = f"archived as {trim(log, datetime.now()).name}"
        except Conflict as reason:
            outcome = f"left alone: {reason}"
        except OSError as error:
            outcome, status = f"failed: {explain(error)}", 1
        print(printable(f"{log.name} {outcome}"), flush=True)
    print(f"{len(large)} of {len(logs)} logs had reached {settings.big_log_mb:g} MiB.")
    return status


def trim(log: Path, now: datetime) -> Path:
    """Returns the archive, which holds the whole log. The exporter reads what it missed there."""
    _require_closed(log)
    with FileIO(os.open(log, os.O_RDWR | os.O_APPEND | os.O_NOFOLLOW), "r+") as file:
        before = os.fstat(file.fileno())
        with drafted(log, b"", S_IMODE(before.st_mode)) as draft:
            kept = _pack(log, draft)
            _require_closed(log)
            names = (log.with_name(f"{log.name}.{n}.gz") for n in numbered(f"{now:%Y%m%d-%H%M%S}"))
            os.link(draft, archive := next(name for name in names if not name.exists()))
        # Nothing slow may come between this check and the cut.
        if version_of(log.stat()) != version_of(before):
            archive.unlink()
            raise Conflict("it was written to meanwhile")
        file.truncate(0)
        file.write(kept)
    return archive


def _pack(log: Path, archive: Path) -> bytes:
    """Returns the log's last lines, once the archive has been read back."""
    last, digest = deque[bytes](maxlen=USUALLY_KEPT), hashlib.sha256()
    with log.open("rb") as lines, archive.open("wb") as raw:
        with gzip.GzipFile(log.name, "wb", COMPRESSION, raw) as packed:
            while some := lines.readlines(1 << 20):
                last.extend(some)
                packed.write(chunk := b"".join(some))
                digest.update(chunk)
        raw.flush()
        os.fsync(raw.fileno())
        if len(kept := b"".join(last)) == lines.tell():
            raise Conflict(f"it has no more than {USUALLY_KEPT:,} lines")
    with gzip.open(archive) as unpacked:
        if hashlib.file_digest(unpacked, "sha256").digest() != digest.digest():
            raise OSError("its archive does not read back the same")
    return kept


def _require_closed(log: Path) -> None:
    """A line that came between the copy and the cut would be in neither."""
    real = str(log.resolve())
    for process in psutil.process_iter(["open_files"]):
        for file in process.info["open_files"] or ():
            # Only Linux tells readers from writers.
            writes = getattr(file, "mode", "w") != "r"
            if file.path == real and writes and process.pid != os.getpid():
                raise Conflict(f"process {process.pid} has it open")
