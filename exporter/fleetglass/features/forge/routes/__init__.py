"""Forge workspaces in the sidecar. With none named, it adds nothing."""

from fastapi import APIRouter

from fleetglass.sidecar.section import Section, Sidecar, WebPage

# What is shown about one agent, by the end of its path, with its script.
_PAGES = {
    "chat": ("Chat", "forge-chat.js"),
    "config": ("forge.yaml", "forge-config.js"),
    "skills": ("Skills", None),
    "skill": ("Skill", "forge-skill.js"),
    "registry": ("Registry", "reader.js"),
    "builder": ("Skill builder", None),
}
_STYLES = ("reader.css", "forge.css")


def section(sidecar: Sidecar) -> Section:
    if not sidecar.settings.forge_workspaces:
        return Section()
    from fleetglass.features.forge.routes import agents, builder, chat, skills

    router = APIRouter(tags=["forge"])
    for subject in (agents, chat, skills, builder):
        subject.add_routes(router, sidecar)
    pages = [WebPage("/forge", "Forge", position=100, scripts=("forge.js",), styles=_STYLES)]
    for name, (title, script) in _PAGES.items():
        path, scripts = f"/forge/{name}", (script,) if script else ()
        pages.append(WebPage(path, title, scripts=scripts, styles=_STYLES))
    return Section(router, tuple(pages), subjects={"forge_agent": "/forge/chat?id="})


SECTIONS = (section,)
