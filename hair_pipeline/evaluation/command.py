"""The flags of `hair-transfer evaluate`, and its run. Adding the flags imports no torch."""

import logging
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING

from ..errors import HairError
from ..io.outputs import Outputs
from ..io.paths import Inputs, as_stored
from ..presets import DEFAULT_PRESET, PRESETS
from .plan import FULL, METHODS, SLOW, BaselineSettings

if TYPE_CHECKING:
    from ..models import Models
    from ..values import Progress

_LOG = logging.getLogger(__name__)


def _count(text: str) -> int:
    if not (text.isdecimal() and 0 < int(text) <= 100_000):
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 to 100000")
    return int(text)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("photos", type=as_stored, nargs="+", metavar="PHOTOS", help="a folder of photos, or the photos themselves")
    add(
        "-o",
        "--output",
        type=as_stored,
        required=True,
        metavar="DIR",
        help="for the report; what is done there is kept",
    )
    add("--pairs", type=_count, default=100, metavar="N", help="how many pairs to draw (default: %(default)s)")
    add("--preset", choices=PRESETS, default=DEFAULT_PRESET, help="how hard the stages work (default: %(default)s)")
    add(
        "--methods",
        choices=METHODS,
        nargs="+",
        metavar="NAME",
        help=f"compare {FULL} with only these, of {', '.join(METHODS)}",
    )
    add(
        "--baseline-pairs",
        type=_count,
        default=30,
        metavar="N",
        help="Barbershop and LOHO get only the first N pairs (default: %(default)s)",
    )
    add(
        "--baseline-steps",
        type=_count,
        default=BaselineSettings.steps,
        metavar="N",
        help="steps in each of their phases (default: %(default)s)",
    )
    add("--report-only", action="store_true", help="run nothing, and report what is done; give the run's other flags")


def _methods(named: list[str] | None, generator: str) -> list[str]:
    """The full method and those named, or else all that have their weights."""
    from .trained import weights_of

    methods = []
    for method in (one for one in METHODS if one == FULL or named is None or one in named):
        if (path := weights_of(method, generator)) is None or path.is_file():
            methods.append(method)
        elif named is None:
            _LOG.warning("Left out %s, which has no weights in %s.", method, path)
        else:
            raise HairError(f"{method} has no weights in {path}. docs/training.md says how to train them.")
    return methods


def main(args: Namespace, load_models: Callable[[], Models], progress: Progress) -> int:
    """Score this rank's share of the pairs. Rank 0 then writes the report. Returns the exit status."""
    try:
        import torchmetrics  # noqa: F401
    except ModuleNotFoundError as error:
        raise HairError("The evaluation needs torchmetrics. Install it with: pip install torchmetrics") from error
    from ..batch.ranks import Ranks
    from .pairs import draw_cases, list_photos
    from .records import Records
    from .report import REPORT, write_report
    from .scoring import score_all

    photos = list_photos(args.photos, args.output)
    cases = draw_cases(photos, args.pairs, args.seed)
    outputs = Outputs(
        args.output, "evaluate", sorted({photo.parent for photo in photos}), Inputs(photos), args.overwrite
    )
    ranks = None if args.report_only else Ranks()
    args.device = ranks.device(args.device) if ranks else args.device
    models = load_models()
    methods = _methods(args.methods, models.generator.name)
    quick = [method for method in methods if method not in SLOW]
    work = [(case, methods if case.number <= args.baseline_pairs else quick) for case in cases]
    records = Records(outputs, models, args.preset, BaselineSettings(args.baseline_steps), args.seed)

    failures = []
    if ranks:
        # The pairs that the baselines get take far longer, so every rank has its part of those.
        share = [*ranks.share(work[: args.baseline_pairs]), *ranks.share(work[args.baseline_pairs :])]
        reports = ranks.gather(score_all(share, models, records, progress))
        if reports is None:
            return 0
        failures = [failure for report in reports for failure in report]
    for failure in failures:
        _LOG.error("%s", failure)
    spared = write_report(cases, methods, records, failures)
    for file in spared:
        _LOG.log(logging.WARNING if file.is_edited else logging.ERROR, "%s", file)
    if (report := outputs.path(REPORT)) not in (file.path for file in spared):
        _LOG.info("Wrote %s", report)
    return 1 if failures or not all(file.is_edited for file in spared) else 0
