"""Why an answer from the ledger is incomplete, in words."""

from collections.abc import Collection

from fleetglass.core.ledger.ledger import Ledger, ReadStatus

BEHIND = "The exporter is still importing, so this is incomplete."


def is_behind(ledger: Ledger, sources: Collection[str]) -> bool:
    # A source that has no status has not been begun.
    return any(ledger.read_status.get(name, ReadStatus()).importing for name in sources)


def failed(ledger: Ledger, sources: Collection[str]) -> list[str]:
    return [name for name in sources if ledger.read_status.get(name, ReadStatus()).error]


def flaws_in_words(ledger: Ledger, sources: Collection[str]) -> str:
    """A flaw is logged only once, when it is found, but it affects every later answer."""
    if files := {flaw.file for source in sources for flaw in ledger.flaws(source)}:
        return f"Files not read in full: {len(files):,}. `fleetglass doctor` says which, and why."
    return ""
