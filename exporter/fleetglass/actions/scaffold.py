"""What the starter scripts run: `python -m fleetglass.actions.scaffold TASK`."""

import argparse
import sys

from fleetglass import settings
from fleetglass.actions.scaffold import enquiries, log_hygiene
from fleetglass.errors import Problem, explain

TASKS = {
    "heartbeat": enquiries.heartbeat,
    "recent-failures": enquiries.recent_failures,
    "log-hygiene": log_hygiene.run,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("task", choices=TASKS)
    try:
        sys.exit(TASKS[parser.parse_args().task](settings.load()))
    except (Problem, OSError) as error:
        sys.exit(f"fleetglass: {explain(error)}")
