"""Many transfers in one go: which pairs, which are done, whose share they are, and their contact sheets."""
