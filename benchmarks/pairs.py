"""Rows that call the library on a table of real pairs, and give the median of each kind of work."""

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

from library import Bench
from measure import Line, medians, timed

import hair_pipeline as hair
from hair_pipeline.batch.pairs import Pair, from_table
from hair_pipeline.pipeline import Run
from hair_pipeline.stages.blend import blend
from hair_pipeline.stages.inpaint import inpaint
from hair_pipeline.stages.objective import objective_mask
from hair_pipeline.stages.paste import paste_back


def _next_steps(bench: Bench, run: Run, saved: hair.Latent) -> dict[str, Callable[[], object]]:
    """What people do after a transfer. A stroke and another colour are the stages that ComfyUI runs again."""
    models, settings, copper = bench.models, bench.options.settings, hair.shade("copper")
    transfer = partial(hair.transfer, run.source, models=models, preset=settings)
    painted = hair.Shape(run.result.hair.roll(12, 2), "add")

    def stroke() -> None:
        objective = objective_mask(models, run.source, run.aligned, painted)
        inpainted = inpaint(models, run.source, objective, settings.inpaint)
        paste_back(blend(models, inpainted, run.aligned, objective, settings.blend))

    return {
        "the next saved haircut": partial(transfer, saved),
        "a stroke": stroke,
        "another colour": lambda: paste_back(
            blend(models, run.inpainted, run.aligned, run.objective, settings.blend, copper)
        ),
        "only a saved haircut's fringe": partial(transfer, saved, take="fringe"),
        "a dye of one's own hair": partial(transfer, run.source, take="colour", colour=copper),
        "a trim": partial(hair.restyle, run.source.head.photo, hair.Restyle(shorten=5), models),
        "layers": partial(hair.layers_of, run.blended),
        "a client's page": lambda: list(hair.client_sheets(run.source.head, [hair.Look(run.result.photo)] * 3)),
        "crop and stitch for a retouch": lambda: hair.stitch_retouch(
            crop := hair.crop_for_retouch(run.result, models), hair.Photo(crop.image), models
        ),
    }


def pairs(args: Namespace, preset: str) -> Iterator[Line]:
    """At `balanced`, every third pair then goes on to the next steps, with the reference before it as a haircut."""
    bench, table = Bench(args, preset), from_table(args.pairs)

    def transferred(pair: Pair) -> tuple[Run, dict[str, float]]:
        bench.models.memory.clear()
        photos = hair.read_photo(pair.source), hair.read_photo(pair.reference)
        return bench.by_stage(partial(hair.run_stages, bench.models, *photos, bench.options))

    def next_steps(earlier: Pair, pair: Pair) -> dict[str, float]:
        saved = hair.haircut_of(bench.models, hair.embed_photo(bench.models, hair.read_photo(earlier.reference)))
        steps = _next_steps(bench, transferred(pair)[0], saved)
        return {name: timed(partial(bench.finish, work)) for name, work in steps.items()}

    transfers = [transferred(pair)[1] for pair in table]
    wholes = [seconds.pop("all") for seconds in transfers]
    yield Line("two new photos", median(wholes), *bench.peaks(), note=f"median of {len(wholes)}")
    yield Line("the slowest of them", max(wholes))
    yield from (Line(f"of which `{name.removesuffix('_all')}`", value) for name, value in medians(transfers).items())
    if preset == "balanced" and (later := list(map(next_steps, table[::3], table[1::3], strict=False))):
        yield from (Line(name, value, note=f"median of {len(later)}") for name, value in medians(later).items())
