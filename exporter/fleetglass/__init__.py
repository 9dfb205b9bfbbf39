"""Traces, metrics and logs from what AI agents leave on a machine."""

__version__ = "0.4.1"
