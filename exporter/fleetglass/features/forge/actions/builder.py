"""A conversation with a model that drafts or revises a skill. It saves nothing."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import httpx
import msgspec

from fleetglass.core.errors import Unavailable
from fleetglass.core.privacy.redaction import redact
from fleetglass.features.forge.actions import builder_model
from fleetglass.features.forge.actions.answers import body_of
from fleetglass.features.forge.actions.builder_model import Model
from fleetglass.features.forge.actions.skills import SkillDraft
from fleetglass.features.forge.sources.workspace import Site

# A local model can take minutes over a skill with several scripts.
ANSWER_SECONDS = 300
MAX_TOKENS = 8192
QUOTED_CHARS = 300

INSTRUCTIONS = """\
You write skills for Forge agents. Ask if you need to know more; otherwise write the whole skill.

Answer with one JSON object and nothing else:
{"message": "what you tell the user", "skill": null}
or, with a new or revised skill, always complete:
{"message": "...", "skill": {"skill_md": "...", "scripts": {"tool-name.sh": "..."}}}

SKILL.md starts with YAML between --- lines:
- name: lower-case words joined by hyphens, at most 64 characters. So are category and tags.
- description: one sentence.
- metadata.forge.egress_domains: every host that a script calls.
- metadata.forge.requires.bins: the programs that scripts need.
- metadata.forge.requires.env.required, .one_of and .optional: lists of variables' names.
Then, for each tool: a `## Tool: tool_name` heading, a description, a line
`**Input:** a (string), b (integer)` and a line `**Output:** ...`.
The tool tool_name runs scripts/tool-name.sh (or .py or .js), whose first argument is its input as
JSON. Scripts' names have no folder. Secrets come from variables and are never written into a skill.
"""
# One that is never closed takes the rest, so that the rest is not searched again for each.
_FENCE = re.compile(
    r"^(`{3,}+)(skill\.md|script:\S++)[ \t]*\n(.*?)(?:^(\1)[ \t]*$|\Z)", re.S | re.M | re.I
)


class _Skill(msgspec.Struct):
    skill_md: str
    scripts: dict[str, str] | None = None


class _Answer(msgspec.Struct):
    message: str
    skill: _Skill | None = None


async def converse(
    site: Site, said: Sequence[str], draft: SkillDraft
) -> tuple[str, SkillDraft | None]:
    """`said` alternates between the user and the model, and begins and ends with the user."""
    model = builder_model.chosen(site)
    key = builder_model.key_of(site.workspace, model)
    if not (model.provider and model.model):
        raise Unavailable("The skill builder has no model. Choose one in its settings.")
    if model.key_name and not key:
        raise Unavailable("The skill builder has no key. Enter it in its settings.")
    system = INSTRUCTIONS
    if draft.text.strip():
        current = msgspec.json.encode(_Skill(draft.text, dict(draft.scripts))).decode()
        system += f"\nThe skill as it stands in the user's editor:\n{current}"
    messages = [{"role": ("user", "assistant")[n % 2], "content": s} for n, s in enumerate(said)]
    return understood(await _ask(model, key, system, messages))


def understood(answer: str) -> tuple[str, SkillDraft | None]:
    with suppress(ValueError, RecursionError):
        found = msgspec.json.decode(answer[answer.find("{") : answer.rfind("}") + 1], type=_Answer)
        skill = found.skill
        return found.message, SkillDraft(skill.skill_md, skill.scripts or {}) if skill else None
    blocks = {label: text for _, label, text, closed in _FENCE.findall(answer) if closed}
    text = next((text for label, text in blocks.items() if label.lower() == "skill.md"), None)
    if text is None:
        return answer, None
    scripts = {label.partition(":")[2]: text for label, text in blocks.items() if ":" in label}
    return _FENCE.sub(lambda block: "" if block[4] else block[0], answer).strip(), SkillDraft(
        text, scripts
    )


async def _ask(model: Model, key: str, system: str, messages: list[dict[str, str]]) -> str:
    body: dict[str, Any] = {"model": model.model}
    if native := model.provider == "anthropic":
        path, headers = "messages", {"x-api-key": key, "anthropic-version": "2023-06-01"}
        body |= {"system": system, "messages": messages, "max_tokens": MAX_TOKENS}
    else:
        path, headers = "chat/completions", {"Authorization": f"Bearer {key}"} if key else {}
        body["messages"] = [{"role": "system", "content": system}, *messages]
    try:
        async with (
            httpx.AsyncClient(timeout=ANSWER_SECONDS) as client,
            client.stream("POST", f"{model.address}/{path}", json=body, headers=headers) as answer,
        ):
            said = (await body_of(answer, model.provider)).decode(errors="replace")
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        # Only its kind: the text of one about a header would quote the key.
        cause = f"{model.provider} could not be reached ({type(error).__name__})"
        raise Unavailable(f"{cause}. Check the builder's settings.") from None
    if not answer.is_success:
        reason = redact(said.replace(key, "…") if key else said)[:QUOTED_CHARS]
        if answer.status_code == httpx.codes.UNAUTHORIZED:
            reason = "Check the key in the builder's settings."
        raise Unavailable(f"{model.provider} answered with status {answer.status_code}. {reason}")
    try:
        found = msgspec.json.decode(said)
        if native:
            return "".join(block.get("text", "") for block in found["content"])
        return str(found["choices"][0]["message"]["content"] or "")
    except (ValueError, RecursionError, LookupError, TypeError, AttributeError):
        raise Unavailable(f"{model.provider} gave no model's answer. Check the base URL.") from None
