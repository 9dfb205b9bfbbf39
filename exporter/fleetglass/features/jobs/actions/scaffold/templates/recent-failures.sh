#!/bin/sh
# Prints the last day's failed runs with their diagnoses, as JSON.
set -eu
scripts=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd)
. "$scripts/fleetglass-env.sh"

run_module fleetglass.actions.scaffold recent-failures
