from tests.features.forge.workspaces import workspace  # noqa: F401
