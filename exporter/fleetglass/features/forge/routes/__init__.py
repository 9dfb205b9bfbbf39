"""Forge workspaces in the sidecar. With none named, it adds nothing."""

from fleetglass.sidecar.section import Section, Sidecar


def section(sidecar: Sidecar) -> Section:
    router = Section("forge")
    if sidecar.settings.forge_workspaces:
        from fleetglass.features.forge.routes import agents, builder, chat, skills

        for subject in (agents, chat, skills, builder):
            subject.add_routes(router, sidecar)
        router.subjects = {"forge_agent": "/forge/chat?id="}
    return router


SECTIONS = (section,)
