#!/bin/sh
# Prints what `fleetglass doctor` finds, as JSON.
set -eu
scripts=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd)
. "$scripts/fleetglass-env.sh"

run_module fleetglass doctor --json
