import gzip
import os
import subprocess
import time
from datetime import datetime

import pytest

from fleetglass.core.errors import Conflict
from fleetglass.features.jobs.actions.scaffold import log_hygiene
from tests.fleets import Fleet, Observer

SUNDAY = datetime(2026, 3, 8, 4)


def append(log, lines):
    with log.open("a") as file:
        file.writelines(f"{line}\n" for line in lines)


@pytest.fixture
def log(tmp_path):
    append(log := Fleet(tmp_path / "agents").logs / "sync.log", range(3000))
    return log


@pytest.mark.parametrize("unread", [0, 7, 2500])
# Alike lines that are trimmed twice unseen can leave the same file twice: see docs/init.md.
@pytest.mark.parametrize(("text", "trims"), [("line {}", 1), ("line {}", 2), ("ok", 1)])
def test_the_exporter_sends_each_line_once(tmp_path, unread, trims, text):
    log, written = Fleet(tmp_path / "agents").logs / "sync.log", []

    def write(count):
        append(log, lines := [text.format(len(written) + n) for n in range(count)])
        written.extend(lines)

    with Observer(tmp_path / "state", agents_dir=log.parent.parent) as seen:
        write(3000)
        seen.read(int(time.time() * 1000))
        for _ in range(trims):
            write(unread)
            log_hygiene.trim(log, SUNDAY)
            write(5)
        seen.read()
        write(1)
        sent = seen.read().texts
    assert len(sent) == len(written)
    assert sent == written


def test_the_archive_is_the_whole_log_and_as_private(log):
    log.chmod(0o640)
    before, inode = log.read_bytes(), log.stat().st_ino
    archive = log_hygiene.trim(log, SUNDAY)
    assert sorted(os.listdir(log.parent)) == ["sync.log", "sync.log.20260308-040000.gz"]
    assert gzip.decompress(archive.read_bytes()) == before
    assert log.read_text().split() == list(map(str, range(1000, 3000)))
    assert (log.stat().st_ino, archive.stat().st_mode & 0o777) == (inode, 0o640)
    with pytest.raises(Conflict, match="no more than 2,000 lines"):
        log_hygiene.trim(log, SUNDAY)


def test_a_log_that_a_job_has_open_is_left_alone(log):
    with (
        log.open("ab") as output,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=output) as job,
        pytest.raises(Conflict, match=f"process {job.pid}"),
    ):
        log_hygiene.trim(log, SUNDAY)


def test_a_line_that_comes_during_the_copy_is_not_lost(log, monkeypatch):
    pack = log_hygiene._pack
    monkeypatch.setattr(log_hygiene, "_pack", lambda *a: (pack(*a), append(log, [3000]))[0])
    with pytest.raises(Conflict, match="meanwhile"):
        log_hygiene.trim(log, SUNDAY)
    assert log.read_text().split() == list(map(str, range(3001)))
    assert os.listdir(log.parent) == [log.name]
