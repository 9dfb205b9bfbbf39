"""`fleetglass down`."""

import argparse

from fleetglass.bundle.stack import stack
from fleetglass.core import settings


def run(args: argparse.Namespace) -> int:
    stack.stop(settings.load(vars(args)), volumes=args.volumes)
    data = "deleted" if args.volumes else "kept"
    print(f"The stack is down and its data is {data}. `fleetglass up` starts it again.")
    return 0
