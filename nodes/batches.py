"""Batches and lists.

A head, latent or objective edge carries a tuple, with one value for each image of a batch. Photos of different sizes
cannot be a batch, so they travel as one of ComfyUI's lists of batches.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, cast

from ..hair_pipeline.errors import HairError
from ..hair_pipeline.values import Photo
from .host import obey_cancel

if TYPE_CHECKING:
    from ..hair_pipeline.models import Models


@dataclass(frozen=True, eq=False)
class Faceless:
    """A photo without a face. It takes its head's place along the stages, and comes out unchanged."""

    photo: Photo
    reason: str

    @property
    def notes(self) -> tuple[str, ...]:
        return (f"{self.reason} This photo is passed on unchanged.",)


type Batch[T] = tuple[T | Faceless, ...]


class _Edge(tuple[Any, ...]):
    """A batch that knows the models which made it. The library's values do not."""

    models: Models


def made_by[T](models: Models, batch: Batch[T]) -> Batch[T]:
    """The batch, ready to go along an edge."""
    edge = _Edge(batch)
    edge.models = models
    return edge


def named(text: str, index: int, count: int) -> str:
    """Say which image of a batch a message is about."""
    return f"Image {index + 1} of {count}: {text}" if count > 1 else text


@contextmanager
def blaming(culprit: str) -> Iterator[None]:
    """Put an input's name before an error about it."""
    try:
        yield
    except HairError as error:
        raise HairError(f"{culprit}: {error}") from error


def paired(**batches: Sequence[Any]) -> list[tuple[Any, ...]]:
    """One item of every batch for each image, in the order given: pairwise, a batch of one going with all."""
    count = max(len(batch) for batch in batches.values())
    if count == 0 or any(len(batch) not in (1, count) for batch in batches.values()):
        sizes = ", ".join(f"{name} has {len(batch)}" for name, batch in batches.items() if len(batch) != 1)
        raise HairError(f"These batches do not pair up: {sizes}. Give each input one image, or the same number.")
    return [tuple(batch[index % len(batch)] for batch in batches.values()) for index in range(count)]


def one_by_one[T](work: Callable[..., T], **batches: Sequence[Any]) -> Iterator[T]:
    """Call `work` with the items that are `paired`, as each result is asked for. An error names its image."""
    rows = paired(**batches)
    for index, row in enumerate(rows):
        obey_cancel()
        try:
            yield work(*row)
        except HairError as error:
            raise HairError(named(str(error), index, len(rows))) from error


def each[T](work: Callable[..., T], **batches: Sequence[Any]) -> tuple[T, ...]:
    """All results of `one_by_one`."""
    return tuple(one_by_one(work, **batches))


def each_face[T](work: Callable[..., T], **batches: Sequence[Any]) -> Batch[T]:
    """Like `each`, but a faceless photo is handed on without any work."""

    def unless_faceless(*row: Any) -> T | Faceless:
        return next((item for item in row if isinstance(item, Faceless)), None) or work(*row)

    return each(unless_faceless, **batches)


def with_faces[T](role: str, batch: Batch[T], sources: Sequence[Any] = ()) -> tuple[Any, ...]:
    """A batch that is of no use with a faceless photo in it, such as one of references, unless that is a source."""

    def checked(item: T | Faceless) -> T | Faceless:
        if isinstance(item, Faceless) and all(item.photo is not head_of(source).photo for source in sources):
            raise HairError(item.reason)
        return item

    with blaming(role):
        return each(checked, batch=batch)


def head_of(item: Any) -> Any:
    """The Head of a latent or an objective. A head or a faceless photo is its own."""
    return getattr(item, "head", item)


def models_of(batch: Batch[Any]) -> Models:
    """The models of a batch that came along an edge."""
    return cast(_Edge, batch).models


def calls(lists: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    """The inputs of a node that takes whole lists, as ComfyUI would hand them over call by call."""
    return [dict(zip(lists, row, strict=True)) for row in paired(**lists)]


def each_in_lists[T](work: Callable[[Any], T], batches: Sequence[Sequence[Any]]) -> list[tuple[T, ...]]:
    """Call `work` with every item of a list of batches. Images are counted through the whole list."""
    results = iter(each(work, items=[item for batch in batches for item in batch]))
    return [tuple(next(results) for _ in batch) for batch in batches]
