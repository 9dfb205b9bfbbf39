"""A session's summary, from its steps and its totals."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from operator import attrgetter
from posixpath import isabs

from fleetglass.core.records.clock import MINUTE, QUARTER, Millis
from fleetglass.features.coding.ledger.summaries import Contents
from fleetglass.features.coding.ledger.usage import SpendKey
from fleetglass.features.coding.records.activity import Commit, FileChange, PullRequest
from fleetglass.features.coding.records.settling import Ending
from fleetglass.features.coding.records.steps import Steps
from fleetglass.features.coding.records.summary import (
    ChangedFile,
    MadeCommit,
    OpenedPullRequest,
    Summary,
)
from fleetglass.features.coding.records.usage import Spend

OPENING_CHARS = 100
# In the title of a session that nothing else describes.
NAMED_TOOLS = 3

Rows = Mapping[SpendKey, Spend]


def summarise(session: str, title: str, steps: Steps, rows: Rows, now: Millis) -> Summary:
    """Without its findings. Its spend is that of its `rows` of totals, as in any report."""
    turns = [turn for turn in steps.turns if not turn.actor]
    files, commits = _files(steps), _commits(steps)
    # An earlier release noted a session's title only on its turns.
    title = title or next((turn.task for turn in reversed(turns) if turn.task), "")
    prompt = "" if title else next((turn.prompt for turn in turns if turn.prompt), "")
    # A clock that was wrong must not keep it at the top of every list.
    started, ended = (min(max(at, 0), now + MINUTE) for at in _period(steps, rows))
    return Summary(
        session=session,
        client=next(iter(_dearest(rows, "client")), steps.client),
        projects=_dearest(rows, "project") or [steps.project],
        repository=next(iter(_dearest(rows, "repository")), ""),
        branches=_branches(steps, rows),
        models=_dearest(rows, "model"),
        title=title or _title_of(files, commits) or _run_of(rows) or _activity_of(steps, rows),
        opening=opening_of(prompt),
        started=started,
        ended=ended,
        spend=Spend.total(rows.values()),
        turns=len(turns),
        subagents=len({*map(attrgetter("actor"), chain(steps.turns, steps.requests))} - {""}),
        tool_calls=len(steps.tools),
        tool_failures=[*map(attrgetter("ending"), steps.tools)].count(Ending.ERROR),
        files=files,
        commits=commits,
        pull_requests=[
            OpenedPullRequest(each.number, each.url, each.branch)
            for each in steps.products
            if isinstance(each, PullRequest)
        ],
    )


def contents_of(summary: Summary, steps: Steps) -> Contents:
    expiring = [*map(attrgetter("detail"), steps.tools), *map(attrgetter("prompt"), steps.turns)]
    lines = [
        summary.title,
        *(turn.task for turn in steps.turns),
        *(file.path for file in summary.files),
        *(text for commit in summary.commits for text in (commit.sha, commit.subject)),
        *(text for opened in summary.pull_requests for text in (opened.url, opened.name)),
    ]
    ways = dict.fromkeys(each.way for each in steps.products if isinstance(each, FileChange))
    return Contents(lines + expiring, list(ways), expire=any(expiring))


def opening_of(prompt: str) -> str:
    line = " ".join(prompt[: 4 * OPENING_CHARS].split())
    return line if len(line) <= OPENING_CHARS else f"{line[: OPENING_CHARS - 1]}…"


def _dearest(rows: Rows, label: str) -> list[str]:
    costs = Counter[str]()
    for row, spend in rows.items():
        costs[getattr(row, label)] += spend.cost
    return [name for name, _ in costs.most_common() if name]


def _period(steps: Steps, rows: Rows) -> tuple[int, int]:
    """Usage that has no steps is known only by its quarter of an hour."""
    timed = [each for each in (steps.requests, steps.tools, steps.turns) if each]
    quarters = [row.quarter * QUARTER for row in rows]
    ended = max(chain(quarters, *(map(attrgetter("ended"), each) for each in timed)), default=0)
    started = min((each[0].at for each in timed), default=ended)
    first = min(quarters, default=started)
    return first if first + QUARTER <= started else started, ended


def _branches(steps: Steps, rows: Rows) -> list[str]:
    def latest_first(steps: Iterable[object]) -> Iterator[str]:
        return map(attrgetter("branch"), reversed([*steps]))

    requests = (request for request in steps.requests if not (request.actor or request.basis))
    spent = sorted(rows, key=attrgetter("quarter"))
    named = chain(*map(latest_first, (requests, spent, steps.turns, steps.products)))
    return list(filter(None, dict.fromkeys(named)))


def _files(steps: Steps) -> list[ChangedFile]:
    files: dict[bytes, ChangedFile] = {}
    for change in steps.products:
        if isinstance(change, FileChange):
            path, added, removed = files.get(change.way) or (change.path, 0, 0)
            files[change.way] = ChangedFile(path, added + change.added, removed + change.removed)
    return list(files.values())


def _commits(steps: Steps) -> list[MadeCommit]:
    """One that amends another takes its place."""
    commits: list[MadeCommit] = []
    for commit in steps.products:
        if isinstance(commit, Commit):
            if commit.amends and commits and commits[-1].branch == commit.branch:
                commits.pop()
            commits.append(MadeCommit(commit.sha, commit.subject, commit.branch))
    return commits


def _run_of(rows: Rows) -> str:
    return next((f"A run of {job}" for job in _dearest(rows, "job")), "")


def _activity_of(steps: Steps, rows: Rows) -> str:
    """A call's detail would say more, but a title is kept for good and a detail is not."""
    tools = [tool for tool, _ in Counter(map(attrgetter("tool"), steps.tools)).most_common()]
    if len(tools) > NAMED_TOOLS:
        return f"Used {', '.join(tools[:NAMED_TOOLS])} and {len(tools) - NAMED_TOOLS} more"
    if tools:
        return f"Used {', '.join(tools)}"
    return next((f"Asked {model}" for model in _dearest(rows, "model")), "No usage recorded")


def _title_of(files: list[ChangedFile], commits: list[MadeCommit]) -> str:
    if subjects := [commit.subject for commit in commits if commit.subject]:
        return subjects[0]
    if not (named := [file for file in files if file.path]):
        return ""
    # One outside the project, such as a client's plan, says least about the work.
    main = min(named, key=lambda file: (isabs(file.path), -file.added - file.removed))
    name = main.path.rpartition("/")[2]
    return f"Changed {name} and {len(files) - 1} more" if files[1:] else f"Changed {name}"
