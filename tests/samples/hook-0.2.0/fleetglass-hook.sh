#!/bin/sh
# Leaves one Claude Code event in fleetglass's spool. It prints nothing and always exits 0.
trap 'exit 0' EXIT; exec >/dev/null 2>&1
PATH=/usr/bin:/bin:$PATH
umask 077
spool=${FLEETGLASS_HOME:-${XDG_STATE_HOME:-$HOME/.local/state}/fleetglass}/spool/hooks
[ -d "$spool" ] || mkdir -p "$spool"

# A fixed set of names bounds the spool without listing it. Only one hook can create each.
set -C
slot=$(($$ % 20011)) stride=$(($$ * 31 % 20010 + 1)) probes=250
while [ $probes -gt 0 ]; do
    [ -e "$spool/$slot.event" ] || {
        printf '%s\000' $$ "${CLAUDE_PID:-$PPID}"
        printf '%.200s\000' "$TRACEPARENT"
        head -c 16384
        printf '\000'
        tail -c 512
        printf '\000'
        exit 0
    } >"$spool/$slot.event"
    # The step changes, or hooks with evenly spaced PIDs would follow one another's path.
    slot=$(((slot + stride + probes) % 20011)) probes=$((probes - 1))
done
true >|"$spool/full"
cat
