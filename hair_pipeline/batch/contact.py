"""Contact sheets of every pairing: references along the top, sources down the side."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from ..io import profiles
from ..sheets import sheet
from ..values import Photo
from .pairs import Pair, in_groups

_SIDE = 256


def contact_sheets(
    pairs: Sequence[Pair], results: Mapping[str, Path], read: Callable[[Path], Photo]
) -> Iterator[Photo]:
    """The pages. `results` has the picture of each pair that is done, by the pair's name.

    A photo with no result at all is left out: it may be unreadable.
    """
    done = {(pair.source, pair.reference): results[pair.name] for pair in pairs if pair.name in results}
    sources, references = (sorted({key[side] for key in done}) for side in (0, 1))
    blank = torch.zeros(1, 3, 1, 1, device="cpu")
    for rows, columns in product(in_groups(sources), in_groups(references)):
        cells: list[tuple[Path | None, str]] = [(None, ""), *((path, path.name) for path in columns)]
        for source in rows:
            cells.append((source, source.name))
            cells += [(done.get((source, path)), "" if (source, path) in done else "no result") for path in columns]
        pictures = [blank if path is None else _thumbnail(read(path)) for path, _ in cells]
        yield Photo(sheet(pictures, [caption for _, caption in cells], len(columns) + 1, _SIDE))


def _thumbnail(photo: Photo) -> Tensor:
    """[1, 3, h, w] in sRGB, small enough to keep a page of them."""
    size = [max(1, length * _SIDE // max(photo.size)) for length in photo.size]
    return profiles.convert(F.interpolate(photo.pixels, size, mode="bilinear", antialias=True), photo.profile, None)
