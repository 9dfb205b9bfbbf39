#!/bin/sh
# Archives each log that has reached big_log_mb, and keeps its last 2,000 lines.
set -eu
scripts=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd)
. "$scripts/fleetglass-env.sh"

run_module fleetglass.actions.scaffold log-hygiene
