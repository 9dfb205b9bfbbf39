"""Typed facts that every source shares."""
