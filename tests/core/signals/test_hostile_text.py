"""Text that makes a careless pattern quadratic, at a size where that would take hours."""

import subprocess
import sys

import pytest

SCRIPT = """
import sys
from fleetglass.features.jobs.rules.diagnosis import diagnose
from fleetglass.features.jobs.records.runs import Outcome, Run
from fleetglass.core.privacy.redaction import redact
from fleetglass.core.files.frontmatter import fields
run = Run(1, 1, "", 1, Outcome.FAILED, 1, b"", b"", "")
for case in sys.argv[1:]:
    start, _, repeated = case.rpartition("|")
    text = start + repeated * (400_000 // len(repeated))
    {}
"""
KEY = "-----BEGIN PRIVATE KEY-----"
CASES = {
    "redact(text)": [
        *(f"{KEY}|{filler}" for filler in (KEY, "a ", "\\n")),
        *("sk-", "eyJ-", "eyJ", "://a:", "://", "&key", "cookie", "bearer ", "curl -u a", "-pass"),
        *("token:", "token='", 'password="\\', "key --a-", "key --", "\x1b[", "\x1b]", "a\n"),
        *("cookie| ", "cookie:| ", 'cookie:|="', "bearer| ", "password| ", "token:| ", "key --|a"),
        "cookie: bearer| ",
        *("password=", "password=a(", "pass:[", "<password>", "value:a ", "name: token, a: "),
        *("curl ", 'curl "', "mysql -p", "login ", "secret set ", "-u a:b ", "htpasswd -b "),
        *("echo a ", "<<<"),
        *("mysql| -a", "password|\\", "password=|\\", "password: |a ", "$1$a", "@tcp(", "key"),
    ],
    "diagnose(run, text, ())": [
        *("invalid", "no ", "unable to ", "credentials ", ": 1: ", ": 1: |a", "mcp server", "fail"),
        *("http", "[2026-03-10 08:00:00] === record-run start: job=", "error |0 ", ": |1"),
    ],
    "fields(text); fields(text + '\\n---')": [
        *(f"---\n|{filler}" for filler in ("a", " ", "\n", "a:\n", "--- x\n", "a \n")),
        *("\n", "---\na:|\n ", "---\na| ", '---\na: "|\\'),
    ],
}


@pytest.mark.parametrize("call", CASES)
def test_it_ends(call):
    subprocess.run(
        [sys.executable, "-c", SCRIPT.format(call), *CASES[call]], check=True, timeout=90
    )
