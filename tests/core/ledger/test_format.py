"""What a release has stored must open in every later one.

After adding a kind, a field or a migration, run this with UPDATE_GOLDEN=1 to hold them too.
"""

import hashlib
import json
import os
from pathlib import Path
from typing import get_args

import msgspec

from fleetglass.core.ledger.database import MIGRATIONS
from fleetglass.core.records.kinds import AnyFact, AnyRecord

RELEASED = Path(__file__).with_name("released_format.json")
KINDS = {
    f"{base} {kind.__struct_config__.tag}": msgspec.structs.fields(kind)
    for base, union in (("record", AnyRecord), ("fact", AnyFact))
    for kind in get_args(union)
}
SCRIPTS = [hashlib.sha256(script.read_bytes()).hexdigest() for script in MIGRATIONS]


def test_kinds_only_gain_fields_with_defaults_and_migrations_stay_as_they_were():
    released = json.loads(RELEASED.read_text())
    assert SCRIPTS[: len(released["migrations"])] == released["migrations"]
    for tag, names in released["kinds"].items():
        kept, added = KINDS[tag][: len(names.split())], KINDS[tag][len(names.split()) :]
        assert [field.name for field in kept] == names.split(), tag
        assert [field.name for field in added if field.required] == [], tag
    if os.environ.get("UPDATE_GOLDEN"):
        kinds = {tag: " ".join(field.name for field in KINDS[tag]) for tag in sorted(KINDS)}
        RELEASED.write_text(json.dumps({"migrations": SCRIPTS, "kinds": kinds}, indent=2) + "\n")
