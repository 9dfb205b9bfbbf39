#!/bin/sh
# Fails unless the exporter serves its page and its list of agents.
set -eu
scripts=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd)
. "$scripts/fleetglass-env.sh"

run_module fleetglass.actions.scaffold heartbeat
