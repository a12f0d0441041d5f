"""Cutting real hair out of one photo and carrying it onto another."""
