import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fleetglass.features.jobs.prompts.command_lines import without_prompts

ID = "01a2d72b-6e63-7062-b3bc-c9225e3d0796"
HIDDEN = {
    # By position and by option.
    "claude -p 'Fix the cart'": "claude -p …",
    "claude -p hello --bare --model opus": "claude -p … --bare --model opus",
    "claude hello": "claude …",
    "claude -p --output-format json -- --hello": "claude -p --output-format json -- …",
    "claude -p '--fix the cart'": "claude -p …",
    "claude -p '/review the cart'": "claude -p …",
    "claude -p 修复购物车": "claude -p …",
    "claude -c -p 'a=b'": "claude -c -p …",
    "claude --allowedTools 'Bash(git *)' -p hi": "claude --allowedTools 'Bash(git *)' -p …",
    f"claude --resume {ID} -p hi": f"claude --resume {ID} -p …",
    "claude --system-prompt 'Be brief' -p hi": "claude --system-prompt … -p …",
    "claude '--append-system-prompt=Be brief'": "claude --append-system-prompt=…",
    """claude --agents '{"a":{"prompt":"x"}}'""": "claude --agents …",
    "claude --option-of-tomorrow hello": "claude --option-of-tomorrow …",
    "codex exec -m gpt-5.5 -s read-only 'Fix it'": "codex exec -m gpt-5.5 -s read-only …",
    f"codex exec resume {ID} again": f"codex exec resume {ID} …",
    "codex -p work -C '/srv/my shop' e hi": "codex -p work -C '/srv/my shop' e …",
    "codex -c a=1 -c developer_instructions=x": "codex -c a=1 -c developer_instructions=…",
    "gemini --sandbox fix the cart": "gemini --sandbox …",
    "gemini -phello -o json": "gemini … -o json",
    "gemini --prompt=hello -i more -m flash": "gemini --prompt=… -i … -m flash",
    "aider -m hello --model sonnet": "aider -m … --model sonnet",
    "opencode run -m a/b fix it": "opencode run -m a/b …",
    "kiro-cli chat --agent a --no-interactive hi": "kiro-cli chat --agent a --no-interactive …",
    "copilot --allow-all-tools -p hi": "copilot --allow-all-tools -p …",
    "cursor-agent -p hi": "cursor-agent -p …",
    "goose run -t hi": "goose run -t …",
    "amp -x hi": "amp -x …",
    "pi -p hi": "pi -p …",
    # However the client is named and started.
    "'/home/a user/.local/bin/claude' -p hi": "'/home/a user/.local/bin/claude' -p …",
    "env -i A=1 timeout -k 5 60 nice claude -p hi": "env -i A=1 timeout -k 5 60 nice claude -p …",
    "npx -y @anthropic-ai/claude-code@2.1 -p hi": "npx -y @anthropic-ai/claude-code@2.1 -p …",
    "node lib/@google/gemini-cli/dist/index.js hi": "node lib/@google/gemini-cli/dist/index.js …",
    "uvx aider-chat==0.86 --message hi": "uvx aider-chat==0.86 --message …",
    "./with-keys.sh codex exec hi": "./with-keys.sh codex exec …",
    "sudo -u claude claude -p hi": "sudo -u claude … -p …",
    "find . -exec claude -p hi ';'": "find . -exec claude -p …",
    "git bisect run codex exec hi": "git bisect run codex exec …",
    "timeout 60 pi hi": "timeout 60 pi …",
    # Within a script.
    "sh -c 'cd shop && claude -p \"a; b\" > out; ls'": "sh -c 'cd shop && claude -p … > out; ls'",
    "bash -lc 'codex exec hi 2>&1 | tee log'": "bash -lc 'codex exec … 2>&1 | tee log'",
    "ssh box 'cd shop; gemini -p hi'": "ssh box 'cd shop; gemini -p …'",
    "retry 'ls; codex exec hi'": "retry 'ls; codex exec …'",
    "retry 'claude -p hi'": "retry 'claude -p …'",
    "su me '--command=claude -p hi'": "su me '--command=claude -p …'",
    'out="$(claude -p "Fix (all) of it")"; ls': "out=$(claude -p …); ls",
    "out=`claude -p hi`": "out=$(claude -p …)",
    'claude -p "Fix $(cat "a b") now" --bare': "claude -p … --bare",
    "claude -p $'it\\'s; so' --bare": "claude -p … --bare",
    "claude \\\n -p hi": "claude \\\n -p …",
    "claude -p 'never closed; ls": "claude -p …",
    # By way of standard input or a variable.
    "echo fix it | claude -p": "echo … | claude -p",
    "echo 'ask claude this' | codex exec -": "echo … | codex exec -",
    "claude -p <<< hello": "claude -p <<< …",
    "claude -p <<'END'\nit's\nso\nEND\nls": "claude -p <<'END'\n…\nEND\nls",
    "cat <<END | claude -p\nhello\nEND": "cat <<END | claude -p\n…\nEND",
    "claude -p < prompt.md": "claude -p < prompt.md",
    "P='Fix it'; claude -p \"$P\"": "P=…; claude -p …",
    "env PROMPT=hi sh -c 'claude -p $PROMPT'": "env PROMPT=… sh -c 'claude -p …'",
    "sh -c 'claude -p \"$1\"' sh hello": "sh -c 'claude -p …' …",
    "for p in 'a b' 'c d'; do claude -p $p; done": "for p in …; do claude -p …; done",
}
UNCHANGED = [
    "",
    "./sync.sh --message 'all is well'",
    "sh -c 'echo \"a b\"; cat <<< x; echo `date`'",
    "tar czf backup.tgz /home/me/.claude codex 'my notes'",
    "grep -r claude src 'old src'",
    "npm install -g @openai/codex",
    "./notify.sh 'claude is done'",
    "./compute pi 1000",
    "./claude-report.sh 'last week'",
    "claude mcp list",
    "codex --version",
]


@pytest.mark.parametrize("command", HIDDEN)
def test_a_prompt_is_hidden_and_the_rest_kept(command):
    assert without_prompts(command) == HIDDEN[command]
    assert without_prompts(HIDDEN[command]) == HIDDEN[command]


@pytest.mark.parametrize("command", UNCHANGED)
@pytest.mark.parametrize("quoted", [True, False])
def test_a_command_without_a_prompt_stays_as_it_is(command, quoted):
    assert without_prompts(command, quoted=quoted) == command


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("claude --model opus -p Don't use --model x; ls", "claude --model opus -p …"),
        ("codex exec (urgent) fix it", "codex exec …"),
        ("claude -p <task> fix it", "claude -p <…"),
        ("sh -c echo don't stop | claude -p", "sh -c echo …"),
    ],
)
def test_without_quotes_all_is_hidden_from_the_prompt_on(command, expected):
    assert without_prompts(command, quoted=False) == expected


@given(
    st.lists(st.sampled_from([*" '\"\\`;|&<>()$#=\n-é", "$(", "<<", " --model ", "claude", "EOF"])),
    st.sampled_from(["claude -p", "codex exec --json", "env A=1 npx @google/gemini-cli -i"]),
    st.integers(0, 10),
)
def test_no_prompt_gets_out_of_its_quotes(marks, client, shells):
    command = f"{client} {shlex.quote('SECRET ' + 'SECRET'.join(marks))}"
    for _ in range(shells if len(marks) < 4 else shells % 4):
        command = shlex.join(["sh", "-c", command])
    assert "SECRET" not in without_prompts(command)


@given(st.lists(st.sampled_from([*" '\"\\`;|&<>()$=\n", "$(", "<<", "claude", "sh -c ", "x"])))
def test_any_text_is_taken(pieces):
    text = "".join(pieces)
    assert without_prompts(text) == text or "claude" in text
    assert text.startswith(without_prompts(text, quoted=False).removesuffix("…"))
