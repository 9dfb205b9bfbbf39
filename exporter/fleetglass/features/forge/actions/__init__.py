"""Acting on Forge agents: through the `forge` command where it can, and else through files."""
