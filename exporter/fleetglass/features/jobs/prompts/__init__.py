"""Keeping the prompts that are given to coding clients out of commands and their output."""
