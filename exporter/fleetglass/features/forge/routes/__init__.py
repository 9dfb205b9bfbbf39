"""Forge workspaces in the sidecar. With none named, it adds nothing."""

from fastapi import APIRouter

from fleetglass.sidecar.feature import Feature, Page, Sidecar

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


def feature(sidecar: Sidecar) -> Feature:
    if not sidecar.settings.forge_workspaces:
        return Feature()
    from fleetglass.features.forge.routes import agents, builder, chat, skills

    router = APIRouter(tags=["forge"])
    for subject in (agents, chat, skills, builder):
        subject.add_routes(router, sidecar)
    pages = [Page("/forge", "Forge", "/fragments/forge", True, ("forge.js",), _STYLES)]
    for name, (title, script) in _PAGES.items():
        path, scripts = f"/forge/{name}", (script,) if script else ()
        pages.append(Page(path, title, f"/fragments{path}", scripts=scripts, styles=_STYLES))
    return Feature(router, tuple(pages))
