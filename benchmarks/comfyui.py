"""Rows that run the nodes in a real ComfyUI, after one pair has loaded the models there.

A shared machine's speed drifts by more than the nodes cost, so the library does each pair too, straight after them.
"""

import re
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import psutil
from library import Bench
from measure import GIB, REFERENCE, SOURCE, Line, medians, megapixels, picture, timed
from PIL import ImageOps

from hair_pipeline import from_pillow, run_stages

sys.path.append(str(Path(__file__).parents[1] / "tests" / "comfy"))
import prompts
from client import Client, Run, node
from server import running

_FRAMES = 4, 24
_PLUGIN_IMPORT = re.compile(r"([\d.]+) seconds: .*hair-transfer$", re.MULTILINE)


@contextmanager
def _watching(pid: int) -> Iterator[list[float]]:
    """Yields a list that fills with the process's resident GiB, twenty times a second."""
    process, stop, sizes = psutil.Process(pid), threading.Event(), []

    def watch() -> None:
        while not stop.wait(0.05):
            sizes.append(process.memory_info().rss / GIB)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield sizes
    finally:
        stop.set()
        watcher.join()


class _Starts(list):
    """Stands for `Run.ran`, and notes when each node starts."""

    def append(self, name: str) -> None:
        super().append((name, time.perf_counter()))


def _seconds_by_node(client: Client, prompt: dict) -> dict[str, float]:
    """The last node is left out. It only shows the result."""
    with patch("client.Run", partial(Run, ran=_Starts())):
        return {name: end - start for (name, start), (_, end) in pairwise(client.run(prompt).ran)}


def _prepared(client: Client, graph: dict, preset: str, size: str, variant: int) -> dict:
    """The graph at a preset, on photos that ComfyUI has not seen, with only the result's size as its output."""
    nodes = {
        name: node(one["class_type"], **one["inputs"] | ({"preset": preset} if "preset" in one["inputs"] else {}))
        for name, one in graph.items()
    }
    nodes["source"] = node("LoadImage", image=client.upload(picture(SOURCE, size, variant)))
    nodes["reference"] = node("LoadImage", image=client.upload(picture(REFERENCE, variant=variant)))
    nodes["size"] = node("GetImageSize", image=graph["photo"]["inputs"]["images"])
    return prompts.only(nodes, shown=node("PreviewAny", source=["size", 0]))


def _library_seconds(bench: Bench, size: str, variant: int) -> float:
    photos = from_pillow(picture(SOURCE, size, variant)), from_pillow(picture(REFERENCE, variant=variant))
    return timed(partial(bench.finish, partial(run_stages, bench.models, *photos, bench.options)))


@contextmanager
def _serving(args: Namespace) -> Iterator[tuple[Client, int, Path]]:
    """A ComfyUI on the device: its client, its process id and its log."""
    kind, _, index = args.device.partition(":")
    flags = ["--cpu"] if kind == "cpu" else ["--cuda-device", index] if index else []
    with (
        TemporaryDirectory() as folder,
        open(Path(folder) / "log", "w") as log,
        running(folder, log=log, flags=flags) as (address, process),
    ):
        yield Client(address), process.pid, Path(log.name)


def _measure(args: Namespace, graph: dict, preset: str, size: str) -> Iterator[Line]:
    bench, timings, beside = Bench(args, preset), [], []
    with _serving(args) as (client, pid, log):
        client.run(_prepared(client, graph, "fast" if preset == "fast" else "balanced", "small", 0))
        queue = [_prepared(client, graph, preset, size, variant + 1) for variant in range(args.repeats)]
        with _watching(pid) as sizes:
            for variant, prompt in enumerate(queue, 1):
                timings.append(_seconds_by_node(client, prompt))
                beside.append(_library_seconds(bench, size, variant))
        (loading,) = _PLUGIN_IMPORT.findall(log.read_text())
    ours = [name for name, one in queue[0].items() if one["class_type"].startswith("Hair")]
    seconds = medians(
        [{name: run[name] for name in ours} | {"all": sum(run[name] for name in ours)} for run in timings]
    )
    whole, library = seconds.pop("all"), median(beside)
    yield Line("two new photos", whole, max(sizes), None, megapixels(picture(SOURCE, size)))
    if len(seconds) > 1:
        yield from (Line(f"of which {name}", value) for name, value in seconds.items())
    yield Line("the library, in turns with that", library, note=f"the nodes take {whole / library - 1:+.0%}")
    yield Line("the plugin's part of ComfyUI's start", float(loading), note="as ComfyUI logs it, to 0.1 s")


def all_in_one(args: Namespace, preset: str, size: str) -> Iterator[Line]:
    return _measure(args, prompts.all_in_one(), preset, size)


def five_stages(args: Namespace, preset: str, size: str) -> Iterator[Line]:
    return _measure(args, prompts.five_stages(), preset, size)


def frames(args: Namespace, preset: str) -> Iterator[Line]:
    """Hair Transfer on a short and a long batch of one 1080p frame. The slope counts the frames' own tensor too."""
    peaks = []
    for count in _FRAMES:
        with _serving(args) as (client, pid, _), _watching(pid) as sizes:
            prompt = _prepared(client, prompts.all_in_one(), preset, "small", 0)
            prompt["frame"] = node("LoadImage", image=client.upload(ImageOps.pad(picture(SOURCE), (1920, 1080))))
            prompt["source"] = node("RepeatImageBatch", image=["frame", 0], amount=count)
            seconds = _seconds_by_node(client, prompt)["transfer"]
        peaks.append(max(sizes))
    slope = 1024 * (peaks[1] - peaks[0]) / (_FRAMES[1] - _FRAMES[0])
    yield Line(f"each of {count} like frames", seconds / count, peaks[1], note=f"{slope:.0f} MiB more for each")
