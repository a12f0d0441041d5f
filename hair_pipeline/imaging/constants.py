"""Tensors that depend on no picture are made once. On a GPU, even the smallest operation takes time."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import cast

import torch

_clearers: list[Callable[[], None]] = []


def constant[**Arguments, Made](make: Callable[Arguments, Made]) -> Callable[Arguments, Made]:
    """Remembers what `make` returns for its hashable arguments. Callers must not change that in place."""
    # What is made in inference mode could never take part in a backward pass.
    remembered = lru_cache(maxsize=128)(torch.inference_mode(False)(make))
    _clearers.append(remembered.cache_clear)
    return wraps(make)(cast(Callable[Arguments, Made], remembered))


def forget_constants() -> None:
    for clear in _clearers:
        clear()
