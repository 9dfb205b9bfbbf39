"""Whether the process that left a PID somewhere still lives."""

from fleetglass.core.records.clock import MINUTE, SECOND, Millis

# A process's start is worked out from the boot time, which drifts as the clock is corrected.
START_TOLERANCE = MINUTE
MAX_PID = 2**31 - 1


def is_alive(pid: int, seen: Millis) -> bool:
    """A process that started after the PID was seen has only been given the same number."""
    if not 0 < pid <= MAX_PID:
        return False
    import psutil

    try:
        process = psutil.Process(pid)
        started = process.create_time() * SECOND
        return process.status() != psutil.STATUS_ZOMBIE and started <= seen + START_TOLERANCE
    except psutil.AccessDenied:
        return True
    except psutil.NoSuchProcess:
        return False
