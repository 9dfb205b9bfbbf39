#!/bin/sh
# Runs an agent as a recorded job, unless it is already running. Edit the end for another client.
set -eu
scripts=$(CDPATH= cd -- "$(dirname -- "$0")" && pwd)
. "$scripts/fleetglass-env.sh"

if [ $# -lt 1 ]; then
    echo "usage: run-agent.sh AGENT [PROMPT] [OPTION...]" >&2
    exit 2
fi
agent=$1
shift
if [ "${FLEETGLASS_TRUST_ALL_TOOLS:-}" = true ]; then
    set -- --trust-all-tools "$@"
fi
if [ -n "${AGENT_ADHOC_LOG:-}" ]; then
    # The exporter reads that log as well as the record, and would send each line twice.
    echo "Starting $agent. Its output is kept with its run."
    exec >/dev/null 2>&1
    unset AGENT_ADHOC_LOG
fi
name=${AGENT_CLI_NAME:-$agent}
unset AGENT_CLI_NAME
record "$agent" "${AGENT_TIMEOUT:-1800}" kiro-cli chat --agent "$name" "$@"
