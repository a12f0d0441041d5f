"""Rows that run the command: from the start of its process to the end."""

import resource
import subprocess
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import REFERENCE, SOURCE, Line, megapixels, peak_memory, picture, timed

from hair_pipeline import examples

COMMAND = ("-m", "hair_pipeline")
READY = """
import os, sys, hair_pipeline.cli.run, hair_pipeline.models
hair_pipeline.models.load_models(device=sys.argv[1])
os._exit(0)
"""


def _time(args: Namespace, *arguments: object) -> float:
    # This folder as the working one keeps the project's root off the path, as it is for users.
    line = [sys.executable, *map(str, arguments)]
    call = partial(subprocess.run, line, cwd=Path(__file__).parent, check=True, stdout=subprocess.DEVNULL)
    return timed(call, args.repeats)


def start(args: Namespace) -> Iterator[Line]:
    yield Line("`--help`", _time(args, *COMMAND, "--help"))
    yield Line(
        "imports and models loaded", _time(args, "-c", READY, args.device), peak_memory(resource.RUSAGE_CHILDREN)
    )


def pair(args: Namespace, preset: str, size: str) -> Iterator[Line]:
    with TemporaryDirectory() as folder:
        source, image = Path(folder) / "source.jpg", picture(SOURCE, size)
        image.save(source, quality=92)
        flags = ("-o", Path(folder) / "result.jpg", "--preset", preset, "--device", args.device, "--quiet")
        seconds = _time(args, *COMMAND, "run", source, examples.path(REFERENCE), *flags)
    yield Line("start, files and one pair", seconds, peak_memory(resource.RUSAGE_CHILDREN), None, megapixels(image))
