"""Makes the README's grid of results from the example faces: `python docs/make_grid.py`."""

from pathlib import Path

import torch

from hair_pipeline import examples, read_photo, to_pillow, transfer
from hair_pipeline.sheets import sheet

PEOPLE = ("short-dark", "coils", "long-dark")
HAIRCUTS = ("long-blonde", "curly", "fringe", "silver")


def main() -> None:
    photos = {name: read_photo(examples.path(name)) for name in (*PEOPLE, *HAIRCUTS)}
    cells = [torch.full_like(photos[PEOPLE[0]].pixels, 0.13), *(photos[name].pixels for name in HAIRCUTS)]
    for person in PEOPLE:
        cells += [photos[person].pixels, *(transfer(photos[person], photos[name]).photo.pixels for name in HAIRCUTS)]
    grid = sheet(cells, columns=len(HAIRCUTS) + 1, side=280)
    to_pillow(grid).save(Path(__file__).with_name("images") / "grid.jpg", quality=90)


if __name__ == "__main__":
    main()
