"""Flat photos and a stand-in for the slow pipeline, for tests of the command's own logic."""

import sys
from pathlib import Path
from types import SimpleNamespace

from PIL import Image

from hair_pipeline import HairError, Photo, Result

TWO_RANKS = [
    *(sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"),
    *("--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"),
]
NO_FACE, TOO_BIG, BUG, CTRL_C, SMALL_FACE = 1, 2, 3, 4, 5  # greys that the stand-in treats specially


def grey(path, level, mode="L"):
    """Write a flat photo, which tests know by its level."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (12, 8), level).convert(mode).save(path, "PNG")


def level_of(path):
    with Image.open(path) as image:
        return image.getpixel((0, 0))[0]


class StandIn:
    """Takes the pipeline's place. Its result is the mean of the two photos."""

    def __init__(self):
        self.pairs, self.options, self.loads = [], [], []

    def load_models(self, folder, generator, device, progress):
        self.loads.append((folder, generator, device))
        paths = {"fitted_path": Path("heads"), "draft_path": Path("draft")}
        return SimpleNamespace(generator=SimpleNamespace(name=generator), **paths)

    def run_stages(self, models, source, reference, options, progress):
        levels = tuple(round(float(photo.pixels[0, 0, 0, 0]) * 255) for photo in (source, reference))
        self.pairs.append(levels)
        self.options.append(options)
        progress("Embedding", 1, 2, None)
        if TOO_BIG in levels:
            source.pixels.new_empty(1 << 60)
        faults = {NO_FACE: HairError("No face was found."), BUG: ZeroDivisionError(), CTRL_C: KeyboardInterrupt()}
        for level in set(levels) & set(faults):
            raise faults[level]
        photo, mask = Photo((source.pixels + reference.pixels) / 2, source.alpha), source.pixels[:, :1]
        return SimpleNamespace(result=Result(photo, mask, mask, ("The face is small.",) * (SMALL_FACE in levels)))
