"""Gathers the records into a report, a table of every score, and contact sheets."""

import csv
from collections.abc import Sequence
from pathlib import Path

import torch

from ..atomic import atomic
from ..errors import HairError
from ..photo.files import write_photo
from ..photo.form import from_levels
from ..sheets import sheet
from ..values import Photo
from .pairs import Case
from .plan import BASELINES, COMPARISONS, FULL
from .records import PHOTOS, Records
from .tables import SCORES, Done, comparison_table, group_table, real_photos

_PER_SHEET = 6
_LEGEND = """\
KID and FID are computed on DINOv2-small features, not Inception's, so they cannot be compared with published figures.
KID is the mean and standard deviation over splits of the people; with few pairs, trust it before FID. "KID less ours"
is the difference from the full method on the same splits. PSNR (dB, at most 58.9) and SSIM are measured away from the
hair. Shape is hair IoU with a true second view. Colour is the Lab distance from that view's hair, or else from the
reference's. All are measured in the FFHQ crop, except those named "head". Hair masks are model-labelled."""


def _text(done: Done, drawn: int, records: Records, failures: Sequence[str]) -> str:
    real = real_photos(done)
    summary = (
        f"{len(done)} of {drawn} pairs are done, from {len(real.people)} photos; "
        f"{sum(case.truth is not None for case in done)} have a true second view. "
        f"Generator {records.generator}, preset {records.preset}, seed {records.seed}."
    )
    parts = ["# Evaluation", summary, _LEGEND]
    finished = {method for found in done.values() for method in found}
    for comparison in COMPARISONS:
        shown = [method for method in comparison.rows if method in finished]
        if shown != [FULL] or (finished == {PHOTOS, FULL} and comparison is COMPARISONS[0]):
            parts += [f"## {comparison.title}", comparison_table(comparison, shown, done, real)]
    if finished & set(BASELINES):
        parts.append(f"The baselines run on our generator, with {records.baselines.steps} steps in each phase.")
    parts += ["## By hair type and skin tone", group_table(done)]
    if failures:
        parts += ["## Pairs that failed", "\n".join(f"- {failure}" for failure in failures)]
    return "\n\n".join(parts) + "\n"


def _write_scores(done: Done, path: Path) -> None:
    rows = [
        {"pair": case.number, "source": case.source.name, "reference": case.reference.name}
        | {"truth": case.truth and case.truth.name, **found[PHOTOS].facts, "method": method}
        | {score: record.facts.get(score) for score in SCORES}
        for case, found in done.items()
        for method, record in found.items()
        if method != PHOTOS
    ]
    with atomic(path) as temporary, temporary.open("w", encoding="utf-8", errors="replace", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def _write_sheets(done: Done, methods: Sequence[str], folder: Path) -> None:
    """A row for each pair: its photos, then each method's result."""
    cases = list(done)
    for start in range(0, len(cases), _PER_SHEET):
        rows = []
        for case in cases[start : start + _PER_SHEET]:
            photos = dict(zip(("source", "reference", "truth"), done[case][PHOTOS].pictures.split(1), strict=False))
            rows.append((case, photos | {method: record.pictures for method, record in done[case].items()}))
        names = ("source", "reference", "truth", *(method for method in methods if method != "unchanged"))
        columns = [name for name in names if any(name in cells for _, cells in rows)]
        blank = torch.zeros_like(rows[0][1]["source"])
        pictures = [from_levels(cells.get(name, blank)) for _, cells in rows for name in columns]
        captions = [f"{case.number}: {name}" if name in cells else "" for case, cells in rows for name in columns]
        page = sheet(pictures, captions, len(columns), blank.shape[-2])
        write_photo(Photo(page), folder / f"sheet-{start // _PER_SHEET + 1:02}.jpg")


def write_report(cases: Sequence[Case], methods: Sequence[str], records: Records, failures: Sequence[str]) -> Path:
    """Report the pairs that the full method has finished. Returns the path of the report."""
    done = {
        case: {name: records.read(case, name) for name in (PHOTOS, *methods) if records.has(case, name)}
        for case in cases
        if records.has(case, PHOTOS) and records.has(case, FULL)
    }
    if not done:
        raise HairError(f"No pair is done in {records.folder} with these photos and settings, so there is no report.")
    with atomic(path := records.folder / "report.md") as temporary:
        temporary.write_text(_text(done, len(cases), records, failures), "utf-8", "replace")
    _write_scores(done, records.folder / "scores.csv")
    _write_sheets(done, methods, records.folder)
    return path
