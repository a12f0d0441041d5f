"""Tensor image operations that know nothing of hair."""
