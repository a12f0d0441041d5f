"""The report's tables, in Markdown."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean, stdev

import torch

from .groups import LENGTHS, TEXTURES, TONES
from .pairs import Case, who
from .plan import FULL, Comparison
from .realism import FEWEST, Sample, frechet_distance, kernel_distances
from .records import PHOTOS, Record

Done = Mapping[Case, Mapping[str, Record]]
"""For each pair, its records by method."""

SCORES = {"psnr": ".1f", "ssim": ".3f", "shape": ".3f", "colour": ".1f", "head shape": ".3f", "head colour": ".1f"}
_TURNS = {"under 10°": (0, 10), "10° to 25°": (10, 25), "25° to 50°": (25, 50), "over 50°": (50, 360)}
_GROUPS = {
    "hair length": LENGTHS,
    "hair texture": TEXTURES,
    "skin tone of the reference": TONES,
    "skin tone of the source": TONES,
}
_NONE = "n/a"


def _markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in (header, ["---"] * len(header), *rows))


def _values(done: Done, method: str, score: str) -> list[float]:
    return [found[method].facts[score] for found in done.values() if score in found[method].facts]


def _mean(values: Sequence[float], score: str, error: bool = False) -> str:
    """With its standard error, if that is asked for."""
    if not values:
        return _NONE
    spread = f" ± {stdev(values) / len(values) ** 0.5:{SCORES[score]}}" if error and len(values) > 1 else ""
    return f"{fmean(values):{SCORES[score]}}{spread}"


def real_photos(done: Done) -> Sample:
    """Each photo of the pairs, once."""
    features = {
        path: row
        for case, found in done.items()
        for path, row in zip((case.source, case.reference, case.truth), found[PHOTOS].features, strict=False)
        if path
    }
    return Sample(torch.stack(list(features.values())), [who(path)[0] for path in features])


def _realism(done: Done, methods: Sequence[str], real: Sample) -> dict[str, list[str]]:
    """For each method: KID, its excess over the full method's on the same splits, and FID."""
    people = [who(case.source)[0] for case in done]
    samples = {
        method: Sample(torch.cat([found[method].features for found in done.values()]), people) for method in methods
    }
    enough = min(len(set(people)), len(real.people)) >= FEWEST
    kids = {method: 1000 * kernel_distances(sample, real) for method, sample in samples.items() if enough}
    return {
        method: [
            f"{kids[method].mean():.1f} ± {kids[method].std():.1f}",
            "" if method == FULL else f"{(excess := kids[method] - kids[FULL]).mean():+.1f} ± {excess.std():.1f}",
            f"{frechet_distance(sample, real):.1f}",
        ]
        if enough
        else [_NONE] * 3
        for method, sample in samples.items()
    }


def comparison_table(comparison: Comparison, methods: Sequence[str], done: Done, real: Sample) -> str:
    """`methods` on the pairs that all of them have finished: first on all, then by the difference in pose."""
    done = {case: found for case, found in done.items() if set(methods) <= set(found)}
    splits = {"all": done} | {
        name: {case: found for case, found in done.items() if low <= found[PHOTOS].facts["turn"] < high}
        for name, (low, high) in _TURNS.items()
    }
    scores = [score for score in SCORES if score != "head colour" and _values(done, FULL, score)]
    rows = []
    for name, part in splits.items():
        for method, realism in _realism(part, methods, real).items() if part else ():
            means = [_mean(_values(part, method, score), score) for score in scores]
            rows.append([name, len(part), comparison.rows[method], *realism, *means])
    titles = [score.upper() if score in ("psnr", "ssim") else score.capitalize() for score in scores]
    return _markdown(["Turn", "Pairs", "Method", "KID x 1000", "KID less ours", "FID", *titles], rows)


def group_table(done: Done) -> str:
    """The full method, measured over the whole head, in each group."""
    rows = []
    for kind, names in _GROUPS.items():
        for name in names:
            if part := {case: found for case, found in done.items() if found[PHOTOS].facts[kind] == name}:
                people = {who(case.source if kind.endswith("source") else case.reference)[0] for case in part}
                means = [
                    _mean(_values(part, FULL, score), score, error=True) for score in ("head shape", "head colour")
                ]
                rows.append([kind.capitalize(), name, len(people), len(part), *means])
    return _markdown(["Split", "Model-labelled group", "People", "Pairs", "Head shape", "Head colour"], rows)
