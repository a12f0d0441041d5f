"""What every kind of row shares: its photos, a timer and the lines that it reports. Importing this needs no torch."""

import resource
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

from PIL import Image

from hair_pipeline import examples

SOURCE, REFERENCE = "short-dark", "long-blonde"
SIZES = {"small": None, "6mp": 6e6, "24mp": 24e6}  # pixels in the source; None leaves the example as it is
GIB = 2**30


@dataclass(frozen=True)
class Line:
    work: str
    seconds: float
    memory: float | None = None  # peak resident GiB
    device_memory: float | None = None  # peak GiB that torch allocated on a CUDA device
    megapixels: float | None = None  # of the source, on a line that times a whole pair
    note: str = ""


def picture(name: str, size: str = "small", variant: int = 0) -> Image.Image:
    """An example, enlarged to one of SIZES. Each variant is a little redder, so that no cache knows it."""
    with Image.open(examples.path(name)) as file:
        image = file.convert("RGB")
    shifts = (variant % 16, variant // 16 % 16, variant // 256)
    image = image.point([min(level + shift, 255) for shift in shifts for level in range(256)])
    if (pixels := SIZES[size]) is None:
        return image
    scale = (pixels / (image.width * image.height)) ** 0.5
    return image.resize((round(image.width * scale), round(image.height * scale)), Image.Resampling.BICUBIC)


def megapixels(image: Image.Image) -> float:
    return image.width * image.height / 1e6


def timed(work: Callable[[], object], repeats: int = 1) -> float:
    """Median seconds. Work on a device must wait for it before it returns."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - start)
    return median(seconds)


def medians(timings: Sequence[dict[str, float]]) -> dict[str, float]:
    return {name: median(timing[name] for timing in timings) for name in timings[0]}


def peak_memory(whose: int = resource.RUSAGE_SELF) -> float:
    """GiB, since the process started."""
    return resource.getrusage(whose).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / GIB
