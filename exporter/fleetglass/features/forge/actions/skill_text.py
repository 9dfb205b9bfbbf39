"""What a `SKILL.md` declares, and what is wrong with it. `forge` has no command for either."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from fleetglass.core.files.fleet_files import is_bare
from fleetglass.core.files.frontmatter import CLOSING, OPENING
from fleetglass.features.forge.actions.config import Findings
from fleetglass.features.forge.sources.workspace import Document

MAX_NAME_CHARS = 64
KEBAB = re.compile(r"[a-z0-9]+(-[a-z0-9]+)*")
_KEBAB_ADVICE = "Use lower-case words joined by hyphens."
_TOOL = re.compile(r"^## Tool:[ \t]*(\S+)", re.MULTILINE)
_HOST = re.compile(r"https?://([A-Za-z0-9][A-Za-z0-9.-]{0,252})")
_DOMAIN = re.compile(r"(\*\.)?[A-Za-z0-9][A-Za-z0-9.-]*")


class Skill(NamedTuple):
    name: str = ""
    description: str = ""
    category: str = ""
    tags: tuple[str, ...] = ()
    tools: tuple[str, ...] = ()
    domains: tuple[str, ...] = ()
    capabilities: tuple[str, ...] = ()
    programs: tuple[str, ...] = ()
    required: tuple[str, ...] = ()
    one_of: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    # The Markdown below the frontmatter.
    body: str = ""
    # Why nothing else is known.
    problem: str = ""


def parse(text: str) -> Skill:
    if not text.strip():
        return Skill(problem="SKILL.md is empty.")
    text = text.removeprefix("\ufeff")
    if not ((opening := OPENING.match(text)) and (closing := CLOSING.search(text, opening.end()))):
        return Skill(problem="SKILL.md needs a name and a description between two --- lines.")
    try:
        about = Document(text[opening.end() - 1 : closing.start()])
    except ValueError as error:
        return Skill(problem=f"The frontmatter is not valid YAML: {error}.")
    lists = "capabilities", "bins", "env.required", "env.one_of", "env.optional"
    capabilities, programs, required, one_of, optional = (
        tuple(about.texts(f"metadata.forge.requires.{name}")) for name in lists
    )
    return Skill(
        about.text("name"),
        about.text("description").strip(),
        about.text("category").lower(),
        tuple(tag.lower() for tag in about.texts("tags")),
        tuple(_TOOL.findall(text)),
        tuple(about.texts("metadata.forge.egress_domains")),
        capabilities,
        programs,
        required,
        one_of,
        optional,
        text[closing.end() :],
    )


def check(skill: Skill, scripts: Mapping[str, str]) -> Findings:
    if skill.problem:
        return Findings([skill.problem], [])
    errors = [f"It has no {key}." for key in ("name", "description") if not getattr(skill, key)]
    if len(skill.name) > MAX_NAME_CHARS:
        errors.append(f"Its name is longer than {MAX_NAME_CHARS} characters.")
    words = [("name", skill.name), ("category", skill.category), *(("tag", t) for t in skill.tags)]
    for what, word in words:
        if word and not KEBAB.fullmatch(word):
            errors.append(f"The {what} {word!r} will not do. {_KEBAB_ADVICE}")
    for capability in sorted(set(skill.capabilities) - {"browser"}):
        errors.append(f"{capability!r} is no capability. The only one is browser.")
    errors += [f"{d!r} is no domain name." for d in skill.domains if not _DOMAIN.fullmatch(d)]
    for name in scripts:
        if not is_bare(name):
            errors.append(f"{name!r} cannot be a script's name. Give a name without a path.")
    warnings = [] if skill.tools else ["It has no `## Tool:` section."]
    domains = {domain.lower() for domain in skill.domains}
    for name, script in scripts.items():
        for host in dict.fromkeys(_HOST.findall(script)):
            wildcards = (f"*{host[dot.start() :]}" for dot in re.finditer(r"\.", host))
            if domains.isdisjoint(map(str.lower, (host, *wildcards))):
                warnings.append(f"{name} calls {host}, which is not among its egress_domains.")
    return Findings(errors, warnings)
