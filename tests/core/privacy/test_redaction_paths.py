"""Every form of secret, by each way that text takes to the ledger, a backend or a page."""

import re

import pytest

from fleetglass.core.records.clock import wall_clock
from fleetglass.features.jobs.records.runs import MAX_LINE_CHARS
from tests import boards, receivers
from tests.browser import api
from tests.core.privacy.secret_forms import EVERY_FORM
from tests.core.privacy.test_coding_privacy import stored
from tests.fleets import Fleet, Observer
from tests.hook_events import Spool
from tests.machine import Machine
from tests.transcripts import Transcript

SECRET = "qwzxhunter"


def texts(path):
    """Each form, with a marker by which to see that it took this path and was kept."""
    forms = (form.replace("§", SECRET) for form in EVERY_FORM)
    return [f"{form}\n{path}-{number}-mark" for number, form in enumerate(forms)]


def leaks_in(data):
    """With what stands before each, to show which form it is."""
    return [part[-80:] for part in data.split(SECRET.encode())[:-1]]


def paths_in(data):
    """The paths by which every form arrived."""
    marks = set(re.findall(r"([A-Z]+)-(\d+)-mark", data.decode(errors="replace")))
    paths = [path for path, _ in marks]
    return {path for path in paths if paths.count(path) == len(EVERY_FORM)}


def test_no_form_is_in_the_ledger_or_reaches_a_backend(tmp_path):
    with receivers.http() as backend:
        levels = {"FLEETGLASS_CONTENT": "full", "FLEETGLASS_OTLP_CONTENT": "full"}
        machine = Machine(tmp_path, backend.environment, levels, CLAUDE_CONFIG_DIR=tmp_path)
        machine.failed_with(*texts("LOG"))
        printed = tmp_path / "printed"
        printed.write_text("\n".join(texts("OUTPUT")))
        machine.run("record", "job", "--", "cat", printed)
        machine.run("record", "job", "--", "true", "-c", f"mysql -p'{SECRET}' shop")
        for number, text in enumerate(texts("QUEUE")):
            boards.item(machine.fleet, "pending", f"item{number}", wall_clock(), input=text)
        lead = Transcript(tmp_path, at=wall_clock() - 3_600_000)
        for number, (prompt, command, reply) in enumerate(
            zip(texts("PROMPT"), texts("COMMAND"), texts("REPLY"), strict=True)
        ):
            lead.prompt(prompt).use(f"call{number}", command=command).result(f"call{number}", reply)
            lead.reply(output=1, blocks=[{"type": "text", "text": reply}])
        lead.exit(1)
        spool = Spool(machine.home)
        spool.clock = wall_clock() - 600_000
        # These calls stay open, and so are kept as facts.
        for number, command in enumerate(texts("HOOK")):
            spool.tool("PreToolUse", f"open{number}", input={"command": command})
        machine.run("export", "--history")
        sent = b"".join(request.body for request in backend.requests)
    kept = stored(machine.home)
    assert leaks_in(kept) == leaks_in(sent) == []
    assert paths_in(sent) >= {"LOG", "OUTPUT", "PROMPT", "COMMAND", "REPLY"}
    assert paths_in(kept) == {"LOG", "OUTPUT", "PROMPT", "COMMAND", "REPLY", "QUEUE", "HOOK"}


def test_no_form_is_on_a_page_that_reads_a_file(tmp_path):
    machine = Machine(tmp_path)
    lines = texts("LOG")
    logs = [lines[start : start + 50] for start in range(0, len(lines), 50)]
    for number, own in enumerate(logs):
        machine.fleet.log(f"{number}.log", "\n".join(own) + "\n")
    machine.fleet.write("backlog/first.md", "# First\n" + "\n".join(texts("ITEM")))
    with machine.serving(), api(machine) as client:
        addresses = [f"/api/log?name={number}.log" for number in range(len(logs))]
        addresses.append("/fragments/work?board=backlog&id=first.md")
        shown = b"".join(client.get(address).content for address in addresses)
    assert leaks_in(shown) == []
    assert paths_in(shown) == {"LOG", "ITEM"}


@pytest.mark.parametrize("form", ["DB_PASSWORD=§", "mysql -u me -p§", "https://me:§@host"])
def test_a_secret_is_masked_wherever_a_long_line_is_cut(tmp_path, form):
    said = form.replace("§", "QZXQZXQZX")
    fillers = [" " * (MAX_LINE_CHARS - before) for before in range(len(said) + 1)]
    fleet = Fleet(tmp_path / "agents")
    for number, filler in enumerate(fillers):
        fleet.log(f"{number}.log", f"{filler}{said} end\n")
    with Observer(tmp_path / "state", agents_dir=fleet.folder) as seen:
        texts = seen.read().texts
    assert len(texts) == 2 * len(fillers)
    # Each piece has a mask for its own part of the secret.
    whole = "".join(texts).replace("[redacted]" * 2, "[redacted]")
    assert whole.split() == f"{form.replace('§', '[redacted]')} end".split() * len(fillers)
