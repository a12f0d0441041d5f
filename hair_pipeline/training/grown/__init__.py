"""Heads with strand-grown haircuts, which can be seen from any side and on any body."""
