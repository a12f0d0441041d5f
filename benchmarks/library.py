"""Rows that call the library: from decoded photos to the finished picture, with the models loaded."""

import time
from argparse import Namespace
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import torch
from measure import GIB, REFERENCE, SOURCE, Line, medians, megapixels, peak_memory, picture, timed

from hair_pipeline import examples
from hair_pipeline.io.files import read_photo, write_photo
from hair_pipeline.io.form import from_pillow
from hair_pipeline.models import load_models
from hair_pipeline.pipeline import Options, Run, run_stages
from hair_pipeline.presets import PRESETS, Preset

STAGES = ("crop_head", "embed_all", "align", "objective_mask", "inpaint", "blend", "paste_back")


def _one_step(preset: Preset) -> Preset:
    """Runs every kernel that the preset does, at almost no cost."""
    stages = {
        stage: {name: min(value, 1) for name, value in settings.items() if name.endswith("steps")}
        for stage, settings in asdict(preset).items()
    }
    return Preset(**{stage: replace(getattr(preset, stage), **steps) for stage, steps in stages.items()})


class Bench:
    """Loaded models that have run once."""

    def __init__(self, args: Namespace, preset: str) -> None:
        self.models, self.options, self.repeats = load_models(device=args.device), Options(preset), args.repeats
        photos = from_pillow(picture(SOURCE)), from_pillow(picture(REFERENCE))
        run_stages(self.models, *photos, Options(_one_step(PRESETS[preset])))
        self.models.memory.clear()

    def finish(self, work: Callable[[], Any]) -> Any:
        """The work's result, once the device has really computed it."""
        result = work()
        if self.models.device.type != "cpu":
            torch.accelerator.synchronize(self.models.device)
        return result

    def time(self, work: Callable[[], object]) -> float:
        return timed(partial(self.finish, work), self.repeats)

    def peaks(self) -> tuple[float, float | None]:
        device = self.models.device
        return peak_memory(), torch.cuda.max_memory_allocated(device) / GIB if device.type == "cuda" else None

    def by_stage(self, work: Callable[[], Run]) -> tuple[Run, dict[str, float]]:
        """Seconds in each stage that `run_stages` calls, and in "all"."""
        module, seconds = import_module("hair_pipeline.pipeline"), defaultdict(float)

        def clocked(name: str, stage: Callable[..., Any], *inputs: Any, **named: Any) -> Any:
            start = time.perf_counter()
            result = self.finish(partial(stage, *inputs, **named))
            seconds[name] += time.perf_counter() - start
            return result

        with patch.multiple(module, **{name: partial(clocked, name, getattr(module, name)) for name in STAGES}):
            return clocked("all", work), seconds


def pair(args: Namespace, preset: str, size: str) -> Iterator[Line]:
    bench, image = Bench(args, preset), picture(SOURCE, size)
    source, reference, pixels = from_pillow(image), from_pillow(picture(REFERENCE)), megapixels(image)
    timings = []
    for _ in range(args.repeats):
        image = run = None  # neither may count toward the peak
        bench.models.memory.clear()
        run, seconds = bench.by_stage(partial(run_stages, bench.models, source, reference, bench.options))
        timings.append(seconds)
    seconds = medians(timings)
    yield Line("two new photos", seconds.pop("all"), *bench.peaks(), pixels)
    yield from (Line(f"of which `{name.removesuffix('_all')}`", value) for name, value in seconds.items())

    with TemporaryDirectory() as folder:
        path = Path(folder) / "result.jpg"
        yield Line("writing it as a JPEG", bench.time(partial(write_photo, run.result.photo, path)))
        yield Line("reading that JPEG", bench.time(partial(read_photo, path)))


def many_references(args: Namespace, preset: str, size: str) -> Iterator[Line]:
    """One source against new references. With --references 200, this shows whether memory stays flat."""
    bench, source = Bench(args, preset), from_pillow(picture(SOURCE, size))
    names = [name for name in examples.names() if name != SOURCE]
    seconds, codes, peaks = [], [], []
    for index in range(args.references):
        reference = from_pillow(picture(names[index % len(names)], variant=index // len(names)))
        work = partial(run_stages, bench.models, source, reference, bench.options)
        seconds.append(timed(lambda work=work: codes.append(bench.finish(work).source.w)))
        peaks.append(peak_memory())
    note = (
        f"embeddings of the source: {len(set(map(id, codes)))}; peak half-way: {peaks[(len(peaks) - 1) // 2]:.2f} GiB"
    )
    yield Line(f"each of {len(seconds)} references", sum(seconds) / len(seconds), *bench.peaks(), note=note)
