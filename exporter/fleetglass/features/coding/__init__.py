"""Coding clients: their sessions, projects, spend and live state."""

from fleetglass.core.pipeline.listing import Listed, Stage

SOURCES = (
    Listed("hooks", "sources.hooks.Hooks", Stage.SPOOL, spending=True),
    Listed("claude-code", "clients.claude_code.ClaudeCode", Stage.TRANSCRIPTS, spending=True),
    Listed("codex", "clients.codex.Codex", Stage.TRANSCRIPTS, spending=True),
    Listed("gemini-cli", "clients.gemini.Gemini", Stage.TRANSCRIPTS, spending=True),
)
