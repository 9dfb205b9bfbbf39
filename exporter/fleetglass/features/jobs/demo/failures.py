"""The ways in which the demo's runs go wrong: at least one for each diagnosis category."""

from typing import NamedTuple

from fleetglass.features.jobs.records.runs import EXIT_SKIPPED


class Failure(NamedTuple):
    exit_code: int
    # The share of its usual work that the run gets through.
    progress: float
    # Its last words.
    output: str


TIMEOUT = Failure(124, 0.7, "still waiting for the last batch")
OUT_OF_MEMORY = Failure(137, 0.8, "resident memory 7.6 GiB and growing\nKilled")
NO_COMMAND = Failure(127, 0.1, "scripts/publish.sh: line 14: pandoc: command not found")
EXPIRED_TOKEN = Failure(
    1,
    0.3,
    "An error occurred (ExpiredToken) when calling the GetCostAndUsage operation: "
    "The security token included in the request is expired",
)
NO_MODULE = Failure(
    1,
    0.1,
    """Traceback (most recent call last):
  File "scripts/audit.py", line 7, in <module>
    from packaging.version import Version
ModuleNotFoundError: No module named 'packaging'""",
)
NO_FILE = Failure(1, 0.4, "cp: cannot stat 'build/site/index.html': No such file or directory")
RATE_LIMIT = Failure(
    1,
    0.5,
    """model request failed: HTTP 429 Too Many Requests; retrying in 8s
model request failed: HTTP 429 Too Many Requests; retrying in 16s
ERROR rate limit exceeded, giving up after 3 attempts""",
)
MCP_CLOSED = Failure(
    1,
    0.5,
    """calling tool tracker.search_issues
MCP error -32000: Connection closed
ERROR tool server 'tracker' is gone""",
)
SLOW_STEP = Failure(
    1,
    1.0,
    """Traceback (most recent call last):
  File "scripts/sync.py", line 88, in fetch_partition
    subprocess.run(command, check=True, timeout=60)
subprocess.TimeoutExpired: Command '['psql', '-f', 'orders.sql']' timed out after 60 seconds""",
)
EXCEPTION = Failure(
    1,
    0.6,
    """Traceback (most recent call last):
  File "scripts/report.py", line 132, in <module>
    main()
  File "scripts/report.py", line 97, in main
    owner = entry["labels"]["team"]
KeyError: 'team'""",
)
UNEXPLAINED = Failure(1, 0.9, "ERROR the reply did not match the expected format")
SKIP = Failure(EXIT_SKIPPED, 0.0, "skipped: the scheduler is at its limit of concurrent jobs")
