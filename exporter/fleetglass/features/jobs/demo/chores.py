"""The demo's jobs that run Claude Code under `fleetglass record`, once a day."""

from collections.abc import Iterator
from random import Random

from msgspec.json import encode

from fleetglass.core.records.clock import HOUR, SECOND, Millis
from fleetglass.demo.writing import Write
from fleetglass.features.coding.demo import CodingDemo
from fleetglass.features.coding.demo.projects import SHOP, WEB
from fleetglass.features.jobs.records import spooled

# Job, project, hour of the day, prompt and failure rate.
CHORES = (
    ("lint-fixer", WEB, 2, "Fix what the linter reports", 0.05),
    ("issue-solver", SHOP, 4, "Solve the oldest small issue", 0.25),
)


def daily_sessions(coding: CodingDemo, midnight: Millis, random: Random) -> Iterator[list[Write]]:
    """Each session's own files, and those that `record` spools around it."""
    for job, project, hour, prompt, failure_rate in CHORES:
        start = midnight + hour * HOUR
        trace, span = random.randbytes(16).hex(), random.randbytes(8).hex()
        parent = f"00-{trace}-{span}-01"
        session = coding.session(project, start + SECOND, random, traceparent=parent)
        session.lead.prompt(prompt)
        session.lead.work(random.randint(5, 14))
        failed = random.random() < failure_rate
        said = "Error: the tests still fail." if failed else "Opened a pull request."
        session.lead.reply(said)
        session.exit()
        end, stem = session.lead.at + SECOND, coding.spool / spooled.FOLDER / trace
        begun = spooled.RunStart(coding.prefix + job, start, f"claude -p '{prompt}'", span)
        yield [
            Write(start, stem.with_suffix(".start"), encode(begun)),
            *session.writes,
            Write(end, stem.with_suffix(".log"), f"{said}\n".encode()),
            Write(end, stem.with_suffix(".end"), encode(spooled.RunEnd(end - start, int(failed)))),
        ]
