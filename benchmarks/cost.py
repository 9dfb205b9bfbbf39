"""`fleetglass cost` against ccusage: the first report, and a repeat after one more request."""

import json
import math
import os
import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks import opencode
from benchmarks.bench import Bench
from benchmarks.figure import Figure, Peer
from benchmarks.generator import Json, append
from benchmarks.processes import Command, footprint, timed
from benchmarks.workloads import Workload
from tests.programs import FLEETGLASS, need

# Our name for each total, and ccusage's.
TOTALS = {
    "input_tokens": "inputTokens",
    "output_tokens": "outputTokens",
    "cache_read_tokens": "cacheReadTokens",
    "cache_write_tokens": "cacheCreationTokens",
    "cost_usd": "totalCost",
}

# Adds a request, given its number.
Grow = Callable[[int], None]


class Compared(NamedTuple):
    """A client that both programs read."""

    title: str
    # ccusage's name for it, and the generator's for its files.
    name: str
    kind: str
    # The variable that names its folder.
    variable: str
    # Fills that folder from a workload, which must stay as it is.
    place: Callable[[Path, Path], Grow]


def _place_claude(workload: Path, folder: Path) -> Grow:
    session, lines = _linked(workload, folder, "projects/*/*.jsonl")
    *_, last = (line for line in lines if line["type"] == "assistant")

    def grow(number: int) -> None:
        ids = {"uuid": f"appended-{number}", "requestId": f"req_appended{number}"}
        append(session, last | ids | {"message": last["message"] | {"id": f"msg_appended{number}"}})

    return grow


def _place_codex(workload: Path, folder: Path) -> Grow:
    rollout, lines = _linked(workload, folder, "sessions/**/*.jsonl")
    *_, last = (line for line in lines if line["payload"].get("type") == "token_count")
    used, total = (last["payload"]["info"][f"{kind}_token_usage"] for kind in ("last", "total"))

    def grow(number: int) -> None:
        # With the same time, only its counts make it another request.
        used.update({name: used[name] + 1 for name in ("output_tokens", "total_tokens")})
        total.update({name: total[name] + count for name, count in used.items()})
        append(rollout, last)

    return grow


CLIENTS = (
    Compared("Claude Code", "claude", "transcripts", "CLAUDE_CONFIG_DIR", _place_claude),
    Compared("Codex", "codex", "rollouts", "CODEX_HOME", _place_codex),
    Compared("OpenCode", "opencode", "database", "XDG_DATA_HOME", opencode.place),
)


def figures(bench: Bench) -> Iterator[Figure]:
    for client in CLIENTS:
        yield from compare(bench, client)


def compare(bench: Bench, client: Compared) -> Iterator[Figure]:
    try:
        # Here both programs spend most of their time on starting, so there is no target.
        yield _Race(bench, client, 2000).first(most=None)
        race = _Race(bench, client, 100_000)
        # Sampling takes processor time, so memory has runs of its own. They warm the page cache.
        yield race.memory()
        yield race.first(most=1)
        yield race.repeat(most=1 / 5)
        if bench.tenfold:
            yield _Race(bench, client, 1_000_000).repeat(most=1 / 20)
    finally:
        # Or the next client's reports would count this one too.
        os.environ.pop(client.variable, None)


class _Race:
    def __init__(self, bench: Bench, client: Compared, size: int) -> None:
        self._bench = bench
        self._ccusage = [need("ccusage"), client.name, "daily", "--offline", "--json"]
        self._workload: Workload = bench.workload(client.kind, size)
        self._name = f"{client.title}, {self._workload.size:,} requests"
        os.environ[client.variable] = str(folder := bench.folder())
        self._grow = client.place(self._workload.folder, folder)

    def memory(self) -> Figure:
        theirs, ours = footprint(self._ccusage).peak_mb, footprint(self._new_cost()).peak_mb
        name = f"{self._name}: peak memory of the first `cost`"
        return Figure(name, ours, "MB", Peer("ccusage", theirs), ("<", 1))

    def first(self, most: float | None) -> Figure:
        rounds = []
        # Both programs' times vary by a third from one round to the next.
        for _ in self._bench.rounds(21):
            ours, theirs, totals = self._run_both(self._new_cost())
            _require_equal(totals, self._workload.truth, "the generator")
            rounds.append((ours, theirs))
        return _compared(f"{self._name}: first `cost`", rounds, most)

    def repeat(self, most: float) -> Figure:
        timed(cost := self._new_cost())
        rounds = []
        for number in self._bench.rounds(5):
            self._grow(number)
            ours, theirs, totals = self._run_both(cost)
            expected = self._workload.size + number + 1
            assert totals["requests"] == expected, "the new request is missing"
            rounds.append((ours, theirs))
        return _compared(f"{self._name}: repeat after one more", rounds, most)

    def _new_cost(self) -> Command:
        return [*FLEETGLASS, "cost", "--json", "--home", self._bench.folder()]

    def _run_both(self, cost: Command) -> tuple[float, float, dict[str, float]]:
        """The seconds of each, and the totals on which they agree."""
        ours, theirs = timed(cost), timed(self._ccusage)
        totals, told = json.loads(ours.output)["totals"], json.loads(theirs.output)["totals"]
        # Its report on Codex has another name for the cost.
        told.setdefault("totalCost", told.get("costUSD"))
        # Its report on OpenCode has reasoning only in the total.
        sent = ("inputTokens", "cacheReadTokens", "cacheCreationTokens")
        told["outputTokens"] = told["totalTokens"] - sum(told[name] for name in sent)
        _require_equal(totals, {our: told[their] for our, their in TOTALS.items()}, "ccusage")
        return ours.seconds, theirs.seconds, totals


def _linked(workload: Path, folder: Path, pattern: str) -> tuple[Path, Iterator[Json]]:
    """Links to all files but the first that matches, which is copied to grow. Also its lines."""
    shutil.copytree(workload, folder, copy_function=os.link, dirs_exist_ok=True)
    growing = min(folder.glob(pattern))
    growing.unlink()
    shutil.copy2(workload / growing.relative_to(folder), growing)
    return growing, map(json.loads, growing.read_bytes().splitlines())


def _require_equal(ours: Mapping[str, float], theirs: Mapping[str, float], whose: str) -> None:
    for name in TOTALS:
        same = math.isclose(ours[name], theirs[name], rel_tol=0, abs_tol=1e-4)
        assert same, f"{name} is {ours[name]}, but {theirs[name]} for {whose}"


def _compared(name: str, rounds: list[tuple[float, float]], most: float | None) -> Figure:
    ours, theirs = map(median, zip(*rounds, strict=True))
    peer = Peer("ccusage, same totals", theirs)
    return Figure(name, ours, "s", peer, ("≤", most) if most else None)
