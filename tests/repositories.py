"""Repositories made by real git."""

import subprocess

from tests.programs import need


def git(folder, *words):
    who = "-c", "user.name=test", "-c", "user.email=test@example.invalid"
    subprocess.run(
        [need("git"), *who, *map(str, words)], cwd=folder, check=True, capture_output=True
    )


def repository(folder, remote=None):
    (folder / "src").mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "--message=Start")
    if remote:
        git(folder, "remote", "add", "origin", remote)
    return folder


def worktree(main, folder, *options):
    git(main, "worktree", "add", "--detach", *options, folder)
    return folder
