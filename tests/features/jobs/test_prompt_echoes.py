import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleetglass.features.jobs.actions.echo_filter import MAX_HELD_BYTES, EchoFilter
from fleetglass.features.jobs.prompts.echoes import LEFT_OUT, text_without_echoes

# As Codex CLI 0.177.4 and Gemini CLI 0.72.0 print them.
BANNER = (
    "OpenAI Codex v0.177.4\n--------\nworkdir: /srv/shop\nreasoning effort: none\n"
    "session id: 01a2d72b-6e63-7062-b3bc-c9225e3d0796\n--------\n"
)
GEMINI = '{"type":"message","timestamp":"2027-01-02T16:11:21.956Z","role":"%s","content":"%s"}\n'
START = "[2026-03-10 08:00:00] === record-run start: job=j cmd="
END = "[2026-03-10 08:00:05] === record-run end: exit=1 status=failed duration=5s ===\n"

CASES = {
    f"{BANNER}user\nFix\n\nuser\nit\ncodex\nuser\n": f"{BANNER}{LEFT_OUT}\ncodex\nuser\n",
    f"{BANNER}\x1b[36muser\x1b[0m\nFix\n\x1b[35mcodex\x1b[0m\n": (
        f"{BANNER}{LEFT_OUT}\n\x1b[35mcodex\x1b[0m\n"
    ),
    f"{BANNER}user\nFix\n\n<stdin>\nERROR: mine\ncodex\n</stdin>\nERROR: 429\nfailed\n": (
        f"{BANNER}{LEFT_OUT}\nERROR: 429\nfailed\n"
    ),
    f"{BANNER}user\nKilled\n{BANNER}user\nAgain\n": f"{BANNER}{LEFT_OUT}\n{BANNER}{LEFT_OUT}\n",
    f"{BANNER}user\nKilled{END}next\n": f"{BANNER}{LEFT_OUT}\n{END}next\n",
    GEMINI % ("user", "Fix") + GEMINI % ("assistant", "ok"): (
        f"{LEFT_OUT}\n" + GEMINI % ("assistant", "ok")
    ),
    '{"type":"user","message":{"content":"Fix"},"isReplay":true}\n': f"{LEFT_OUT}\n",
    "+ cd shop\n+ claude -p Fix it\nDone.\n": "+ cd shop\n+ claude -p …\nDone.\n",
    "++ codex exec 'Fix\nit'\\''s\nall' --json\nDone.\n": "++ codex exec …\nDone.\n",
    "+ claude -p Don't\nDone.\n": "+ claude -p …\nDone.\n",
    f"{START}claude --model opus -p Fix it ===\nok\n": f"{START}claude --model opus -p … ===\nok\n",
    f"{START}codex exec \nFix\nit ===\nok\n": f"{START}codex exec … ===\nok\n",
}
UNCHANGED = [
    "user\nalice\ncodex\n",
    "+    agent = Agent(model, 'two words')\n+ q 3\n",
    f"{START}./sync.sh two words ===\n{END}",
    f"{START}sh -c date\nls ===\n",
    "OpenAI Codex v0.177.4\nis installed\nuser\nalice\n",
    "Over\udcff and out",
]


@pytest.mark.parametrize("text", [*CASES, *UNCHANGED])
def test_only_an_echoed_prompt_is_left_out(text):
    expected = CASES.get(text, text)
    assert text_without_echoes(text).rstrip("\n") == expected.rstrip("\n")
    assert text_without_echoes(expected) == expected


def filtered(chunks, prompt=""):
    stream = EchoFilter(lambda: prompt)
    return (b"".join(map(stream.add, chunks)) + stream.close()).decode(errors="surrogateescape")


@given(
    st.sampled_from([text for text in (*CASES, *UNCHANGED) if not text.startswith(START)]),
    st.integers(1, 60),
)
def test_it_does_not_matter_how_a_stream_is_cut(text, size):
    data = text.encode(errors="surrogateescape")
    chunks = [data[at : at + size] for at in range(0, len(data), size)]
    assert filtered(chunks) == CASES.get(text, text)


def test_a_known_prompt_may_look_like_the_clients_own_words():
    prompt = "Why\nERROR: mine\nexec\nthis"
    output = f"{BANNER}user\n{prompt}\nERROR: 429\n"
    assert filtered([output.encode()], prompt) == f"{BANNER}{LEFT_OUT}\nERROR: 429\n"


def test_a_line_too_long_to_hold_is_judged_by_its_beginning():
    long = "x" * 2 * MAX_HELD_BYTES
    for role, expected in ("user", f"{LEFT_OUT}\n"), ("assistant", GEMINI % ("assistant", long)):
        data = (GEMINI % (role, long) + "next\n").encode()
        chunks = [data[at : at + 65536] for at in range(0, len(data), 65536)]
        assert filtered(chunks) == f"{expected}next\n"
