"""Only `scaffold`, which the starter scripts that `init` has written call by this name."""
