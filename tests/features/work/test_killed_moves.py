"""Wherever a move is killed, the next start leaves its item in exactly one place."""

import os
from itertools import count

import pytest

from fleetglass.core.errors import Conflict
from fleetglass.core.files.fleet_files import Original, settle_moves

KILLED = 9


def killed_at(step, action):
    """Whether a copy of this process died before its `step`th change to a folder."""
    if pid := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == KILLED
    steps = count()

    def mortal(call):
        return lambda *args: os._exit(KILLED) if next(steps) == step else call(*args)

    try:
        for name in ("rename", "link", "unlink"):
            setattr(os, name, mortal(getattr(os, name)))
        action()
    finally:
        os._exit(0)


@pytest.mark.parametrize("worker_comes", [False, True])
def test_an_item_is_moved_or_not_but_never_both(tmp_path, worker_comes):
    outcomes = []
    for step in count():
        (failed := tmp_path / str(step) / "failed").mkdir(parents=True)
        (item := failed / "a.json").write_text("failed")
        target, move = failed.with_name("pending") / "a.json", Original.read(item).move
        killed = killed_at(step, lambda move=move, target=target: move([target], b"pending"))
        if moved := target.exists():
            assert target.read_text() == "pending"
            target.rename(target.with_name("taken")) if worker_comes else None
        for again in count():
            if not killed_at(again, lambda failed=failed: list(settle_moves(failed))):
                break
        assert [path.read_text() for path in failed.iterdir()] == ([] if moved else ["failed"])
        outcomes.append(moved)
        if not killed:
            break
    assert outcomes[:3] == [False, False, True]


def test_a_killed_move_whose_draft_was_tidied_away_keeps_the_item(tmp_path):
    (item := tmp_path / "a.json").write_text("failed")
    assert killed_at(1, lambda: Original.read(item).move([tmp_path / "pending" / "a.json"]))
    [draft] = (tmp_path / "pending").iterdir()
    draft.unlink()
    assert [path.read_text() for path in settle_moves(tmp_path)] == ["failed"]


def test_a_file_that_takes_the_target_at_the_last_moment_is_kept(tmp_path, monkeypatch):
    (item := tmp_path / "a.json").write_text("ours")
    target = tmp_path / "pending" / "a.json"
    monkeypatch.setattr(Original, "_is_at", lambda *_: target.write_text("theirs"))
    with pytest.raises(Conflict):
        Original.read(item).move([target])
    assert (item.read_text(), target.read_text()) == ("ours", "theirs")
