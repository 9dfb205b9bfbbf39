import json
import random
import re
import shlex
import string

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fleetglass.core.privacy import redaction
from fleetglass.core.privacy.content import Level
from fleetglass.core.privacy.redaction import MASK, RULES, redact
from fleetglass.core.signals import translate
from tests.core.privacy.secret_forms import (
    BEGIN,
    END,
    EVERY_FORM,
    EVERY_HARMLESS,
    QUOTED_VALUES,
    RANDOM,
    SHAPES,
    VALUES,
)
from tests.fleets import Fleet, Observer, framed, row


def in_a_log(text):
    return f"12:00:01 INFO request body={json.dumps(text)} status=200"


@pytest.mark.parametrize("form", EVERY_FORM)
def test_a_secret_is_masked_and_nothing_else(form):
    masked = form.replace("§", MASK)
    for value in VALUES + QUOTED_VALUES * bool(re.search(r"""(["'])§\1""", form)):
        assert redact(form.replace("§", value)) == masked
    for value in VALUES:
        assert redact(in_a_log(form.replace("§", value))) == in_a_log(masked)
    assert redact(masked) == masked
    for quoted in (shlex.quote, repr):
        assert "hunter" not in redact(f"sh -c {quoted(form.replace('§', 'hunter'))}")


@pytest.mark.parametrize("example", SHAPES, ids=lambda example: example[:40])
def test_a_particular_secret_is_masked_and_nothing_else(example):
    assert redact(re.sub("[«»]", "", example)) == re.sub("«.*?»", MASK, example)


@pytest.mark.parametrize("text", EVERY_HARMLESS)
def test_harmless_text_is_left_alone(text):
    assert redact(text) == text
    assert redact(in_a_log(text)) == in_a_log(text)


@pytest.mark.parametrize("letters", [string.ascii_lowercase, string.ascii_letters + string.digits])
def test_generated_passwords_are_masked_in_every_form(letters):
    chance = random.Random(1)
    for form in EVERY_FORM * 5:
        value = "".join(chance.choices(letters, k=chance.randint(6, 40)))
        assert redact(form.replace("§", value)) == form.replace("§", MASK)


def test_each_rule_finds_a_secret_in_the_tables():
    examples = [form.replace("§", "hunter") for form in EVERY_FORM]
    examples += [re.sub("[«»]", "", example) for example in SHAPES]

    def finds_one(rule):
        clues = re.compile("|".join(map(re.escape, rule.clues)), re.IGNORECASE)
        hits = ((text, hit.start()) for text in examples for hit in clues.finditer(text))
        return any(start < end for hit in hits for start, end in rule.find(*hit))

    assert [min(rule.clues) for rule in RULES if not finds_one(rule)] == []


def test_json_inside_json_inside_a_log_stays_json():
    def nested(secret):
        return json.dumps({"message": json.dumps({"body": json.dumps({"token": secret, "n": 1})})})

    assert redact(nested('a "b" c')) == nested(MASK)


def test_a_key_that_is_a_setting_s_value_is_masked_to_its_end():
    masked = redact(f"private_key: {BEGIN}\n{RANDOM}\nab==\n{END}")
    assert RANDOM not in masked
    assert "ab==" not in masked


def test_colour_codes_do_not_hide_a_secret():
    assert redact(f"ghp_\x1b[1m{RANDOM}\x1b[0m") == MASK


def test_letters_that_grow_in_lower_case_do_not_move_a_mask():
    assert redact("İİİ 🙂 PASS=hunter") == f"İİİ 🙂 PASS={MASK}"


def test_after_the_exact_passes_a_line_is_masked_whole(monkeypatch):
    monkeypatch.setattr(redaction, "EXACT_PASSES", 0)
    assert redact("one\nrun PASS=a1 PWD=b2 now\nthree") == f"one\n{MASK}\nthree"


FRAGMENTS = [part for example in (*EVERY_FORM, *SHAPES) for part in re.split("[«§»]", example)]
ODD = ["\n", "\r\n", "\x1b]", "\x1b[", *"\"'\\ =:@[]", "\udc80", "Proc-Type:", MASK, *VALUES]
PIECES = st.sampled_from(FRAGMENTS + EVERY_HARMLESS) | st.sampled_from(ODD) | st.text(max_size=3)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(st.lists(PIECES).map("".join))
def test_the_result_is_utf8_with_as_many_lines_and_is_final(text):
    once = redact(text)
    assert once.encode().count(b"\n") == text.count("\n")
    assert redact(once) == once


@pytest.fixture
def leaky(tmp_path):
    fleet = Fleet(tmp_path / "agents")
    fleet.spec("sync", f"Private words, token={RANDOM}")
    said = f"Private error, password={RANDOM}", BEGIN, RANDOM * 4, f"{RANDOM}==", END
    fleet.log("sync.log", framed("sync", "2026-03-10 08:00:00", *said, code=1))
    fleet.insert(row(code=1, log="sync.log"), row(f"ghp_{RANDOM}"))
    return fleet


@pytest.mark.parametrize("level", Level)
def test_no_secret_is_stored_and_text_only_above_the_metadata_level(tmp_path, leaky, level):
    with Observer(tmp_path / "state", agents_dir=leaky.folder, content=level) as seen:
        stored = msgspec.msgpack.encode(seen.read().changes())
        stored += b"".join(path.read_bytes() for path in seen.settings.home.glob("ledger.db*"))
        assert len(seen.runs) == 2
    assert RANDOM.encode() not in stored
    assert (b"Private" in stored) == (level is not Level.METADATA)


@pytest.mark.parametrize("level", Level)
def test_a_destination_gets_only_its_own_level(tmp_path, leaky, level):
    with Observer(tmp_path / "state", agents_dir=leaky.folder) as seen:
        sent = repr(translate.entries(seen.read().changes(), level))
        assert ("Private" in sent) == (level is not Level.METADATA)
        assert b"Private" not in seen.state.exposition()
