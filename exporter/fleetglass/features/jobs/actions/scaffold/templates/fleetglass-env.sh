# How the scripts in this folder find fleetglass. `fleetglass init --force` writes it anew.

{{defaults}}

run_module() {
    exec {{python}} -m "$@"
}

# record JOB SECONDS COMMAND...
record() {
    job=$1 seconds=$2
    shift 2
    set -- "$job" --lock --timeout "$seconds" -- "$@"
    case $job in -*) set -- -- "$@" ;; esac
    run_module fleetglass record "$@"
}
