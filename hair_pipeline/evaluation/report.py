"""Gathers the records into a report, a table of every score, and contact sheets."""

import csv
import io
from collections.abc import Iterator, Sequence
from itertools import chain

import torch

from ..errors import HairError
from ..io.files import encode_photo
from ..io.form import from_levels
from ..io.outputs import Spared
from ..sheets import sheet
from ..text import as_cell, as_markdown
from ..values import Photo
from .pairs import Case
from .plan import COMPARISONS, FULL, SLOW
from .records import PHOTOS, Records
from .tables import SCORES, Done, comparison_table, group_table, real_photos

REPORT = "report.md"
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
        f"Generator {as_markdown(records.generator)}, preset {records.preset}, seed {records.seed}."
    )
    parts = ["# Evaluation", summary, _LEGEND]
    finished = {method for found in done.values() for method in found}
    for comparison in COMPARISONS:
        shown = [method for method in comparison.rows if method in finished]
        if shown != [FULL] or (finished == {PHOTOS, FULL} and comparison is COMPARISONS[0]):
            parts += [f"## {comparison.title}", comparison_table(comparison, shown, done, real)]
    if finished & set(SLOW):
        parts.append(f"Barbershop and LOHO run on our generator, with {records.baselines.steps} steps in each phase.")
    parts += ["## By hair type and skin tone", group_table(done)]
    if failures:
        parts += ["## Pairs that failed", "\n".join(f"- {as_markdown(failure)}" for failure in failures)]
    return "\n\n".join(parts) + "\n"


def _scores(done: Done) -> str:
    rows = [
        {"pair": case.number, "source": as_cell(case.source.name), "reference": as_cell(case.reference.name)}
        | {"truth": case.truth and as_cell(case.truth.name), **found[PHOTOS].facts, "method": method}
        | {score: record.facts.get(score) for score in SCORES}
        for case, found in done.items()
        for method, record in found.items()
        if method != PHOTOS
    ]
    writer = csv.DictWriter(file := io.StringIO(), list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


def _sheets(done: Done, methods: Sequence[str]) -> Iterator[tuple[str, bytes]]:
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
        file = f"sheet-{start // _PER_SHEET + 1:02}.jpg"
        yield file, encode_photo(Photo(page), file)


def write_report(
    cases: Sequence[Case], methods: Sequence[str], records: Records, failures: Sequence[str]
) -> list[Spared]:
    """Report the pairs that the full method has finished. Returns the files that were spared."""
    done = {
        case: {name: records.read(case, name) for name in (PHOTOS, *methods) if records.has(case, name)}
        for case in cases
        if records.has(case, PHOTOS) and records.has(case, FULL)
    }
    if not done:
        folder = records.outputs.folder
        raise HairError(f"No pair is done in {folder} with these photos and settings, so there is no report.")
    texts = {REPORT: _text(done, len(cases), records, failures), "scores.csv": _scores(done)}
    return records.outputs.write_all(
        chain(((name, text.encode()) for name, text in texts.items()), _sheets(done, methods))
    )
