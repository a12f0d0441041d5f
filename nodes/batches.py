"""Batches. A head, latent or objective edge carries a tuple, with one value for each image."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from ..hair_pipeline.errors import HairError
from .host import obey_cancel

T = TypeVar("T")


def named(text: str, index: int, count: int) -> str:
    """Say which image of a batch a message is about."""
    return f"Image {index + 1} of {count}: {text}" if count > 1 else text


def each(work: Callable[..., T], **batches: Sequence[Any]) -> tuple[T, ...]:
    """Call `work` with one item of every batch, in the order given: pairwise, a batch of one going with all."""
    count = max(len(batch) for batch in batches.values())
    if count == 0 or any(len(batch) not in (1, count) for batch in batches.values()):
        sizes = ", ".join(f"{name} has {len(batch)}" for name, batch in batches.items() if len(batch) != 1)
        raise HairError(f"These batches do not pair up: {sizes}. Give each input one image, or the same number.")
    results = []
    for index in range(count):
        obey_cancel()
        try:
            results.append(work(*(batch[index % len(batch)] for batch in batches.values())))
        except HairError as error:
            raise HairError(named(str(error), index, count)) from error
    return tuple(results)
