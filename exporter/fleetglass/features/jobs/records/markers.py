"""The lines with which a fleet's `record-run` script frames each run in its log."""

import re

# A line that starts with a stamp sets the time for those that follow it.
STAMP = r"\[(\d{4}-\d\d-\d\d \d\d:\d\d:\d\d)\]"
# A job id is part of a file name, so it is short, which keeps the search linear.
START = re.compile(STAMP + r" === record-run start: job=(.{0,255}?) cmd=")
# It lands in the middle of a line when the job's last output had no line end.
END = re.compile(STAMP + r" === record-run end: exit=(-?\d+) status=\S* duration=(-?\d+)s ===")
MENTION = "=== record-run "


def job_output(line: str) -> str:
    """The part of a line that the job wrote."""
    marker = MENTION in line and (START.search(line) or END.search(line))
    return line[: marker.start()] if marker else line
