import os
import subprocess
import time

import pytest

from fleetglass.core.files import frontmatter


def described(seen):
    return {name: (cli, text) for name, _, cli, text in seen.read().samples("agent_info")}


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("Step 1: fetch #2", "Step 1: fetch #2"),
        (r'"a \"b\" \\"', 'a "b" \\'),
        ("'it''s'", "it's"),
        (">-\n  one\n\n  two", "one two"),
        ("|\n\tone\n\tname: two", "one name: two"),
        ("PR # 42 triage", "PR # 42 triage"),
        ('"a # b" # c', "a # b"),
        ("Run build # 2", "Run build # 2"),
        ("", ""),
    ],
)
def test_frontmatter_values(written, value):
    text = f"---\nDescription: {written}\nname: a\n---\nname: body\n---\n"
    assert frontmatter.fields(text) == {"description": value, "name": "a"}


def test_a_comment_after_one_word_is_no_part_of_a_value_that_is_not_prose():
    assert frontmatter.fields("---\npriority: high  # or low\n---\n") == {"priority": "high"}


def test_a_spec_saved_on_windows(seen, fleet):
    fleet.write("a.md", "\ufeff---\r\nname: a\r\ndescription: Café\r\n---\r\n")
    assert described(seen) == {"a": ("a", "Café")}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.md", "---\nname: a\n", "its frontmatter has no closing ---"),
        ("a.md", "---\nname: a\n|---|\n", "its frontmatter has no closing ---"),
        ("a.json", '{\n"name": "a",\n}', "JSON is malformed: trailing comma in object (line 3)"),
        ("a.md", "---\nname: a\n---\n".encode("utf-16"), "not UTF-8 text"),
        ("a.json", '{"name": "a",', "Input data was truncated"),
    ],
)
def test_an_unreadable_file_is_reported_and_hides_no_other(seen, fleet, name, content, cause):
    fleet.write(name, content)
    fleet.spec("b")
    assert (list(described(seen)), seen.flaws("agents")) == (["b"], {name: cause})


def test_a_broken_config_keeps_its_last_name_while_the_spec_is_still_followed(seen, fleet):
    fleet.spec("a", "old")
    fleet.write("a.json", {"name": "Cli", "tools": []})
    seen.read()
    fleet.write("a.json", "{")
    fleet.spec("a", "new")
    assert described(seen) == {"a": ("Cli", "new")}


def test_a_named_folder_that_is_missing_is_reported(seen, tmp_path):
    errors = seen.restart(agents_dir=tmp_path / "typo").read(may_fail=True).errors
    assert errors["agents"].endswith("typo is not a folder. Check FLEETGLASS_AGENTS_DIR.")


def test_only_a_lock_whose_own_process_lives_is_running(seen, fleet):
    with subprocess.Popen(["true"]) as ended:
        pass
    pids = {"live": os.getpid(), "reused": os.getpid(), "ended": ended.pid, "zero": 0, "empty": ""}
    for job, pid in (pids | {"huge": 2**70, "negative": -1}).items():
        fleet.write(f"locks/{job}.lock", f"{pid}\n")
    os.utime(fleet.folder / "locks/reused.lock", (time.time() - 86_400,) * 2)
    assert seen.read().samples("agent_running") == {"live": 1}


def test_a_link_to_itself_hides_no_other_spec(seen, fleet):
    fleet.spec("a")
    (fleet.folder / "b.md").symlink_to("b.md")
    assert list(described(seen)) == ["a"]


def test_a_named_pipe_is_not_waited_for(seen, fleet):
    fleet.write("scripts/schedule.json", "").unlink()
    for name in ("scripts/schedule.json", "runs.db"):
        os.mkfifo(fleet.folder / name)
    assert seen.read().flaws("schedule") == {"schedule.json": "not a regular file"}
