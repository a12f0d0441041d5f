"""`hair-transfer batch`."""

import logging
from argparse import Namespace
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

from ..atomic import check_destination
from ..batch.contact import contact_sheets
from ..batch.ledger import RECEIPTS, Ledger
from ..batch.pairs import Pair, checked, from_folders, from_table
from ..batch.ranks import Ranks
from ..digests import file_digest
from ..errors import HairError
from ..failures import explain
from ..paths import Inputs
from ..photo.files import check_writable, write_photo
from ..transfer import run_stages
from .terminal import Terminal
from .workspace import Workspace, photo_of

_LOG = logging.getLogger(__name__)


def main(args: Namespace, terminal: Terminal) -> int:
    workspace = Workspace(args, terminal.progress)
    listed = _pairs(args)
    photos = (path for pair in listed for path in (pair.source, pair.reference))
    inputs = Inputs([args.pairs, *workspace.control_files(), *photos])
    pairs = checked(listed[: args.first], args.output, inputs)
    check_destination(args.output / RECEIPTS / "receipt")

    ranks = Ranks()
    args.device = ranks.device(args.device)
    worker = _Worker(workspace, args.output, terminal)
    reports = ranks.gather(worker.run_all(ranks.share(pairs)))
    if reports is None:
        return 0

    outcomes = list(zip(pairs, (outcome for report in reports for outcome in report), strict=True))
    failures = [(pair, problem) for pair, (_, problem) in outcomes if problem]
    skipped = sum(was_done for _, (was_done, _) in outcomes)
    written = len(pairs) - len(failures) - skipped
    _LOG.info("%d written, %d already done and %d failed, in %s", written, skipped, len(failures), args.output)
    for pair, problem in failures:
        _LOG.error("%s: %s", pair.label, problem)
    if args.references is not None:
        outputs = {pair.name: worker.ledger.output(pair) for pair, (_, problem) in outcomes if not problem}
        _write_sheets(pairs, outputs, workspace, args.output, inputs)
    return 1 if failures else 0


def _pairs(args: Namespace) -> list[Pair]:
    if args.references is None:
        if args.pairs.is_dir():
            raise HairError(f"{args.pairs} is a folder. Give a folder of references after it, or give a CSV.")
        return from_table(args.pairs, args.encoding)
    for place in (args.pairs, args.references):
        if place.is_dir() and args.output.is_dir() and place.samefile(args.output):
            raise HairError(f"The results would be taken for inputs in {place}. Choose another output folder.")
    return from_folders(args.pairs, args.references)


class _Worker:
    """Runs pairs one after another, and lets no pair's failure stop the rest."""

    def __init__(self, workspace: Workspace, folder: Path, terminal: Terminal) -> None:
        self._options = workspace.options()
        self._models = workspace.models
        self._terminal = terminal
        self.ledger = Ledger(folder, workspace.settings())
        # Neighbouring pairs mostly share a photo. The digest makes a file that has changed a new entry.
        self._read = lru_cache(maxsize=2)(lambda path, digest: workspace.read(path))

    def run_all(self, pairs: Sequence[Pair]) -> list[tuple[bool, str | None]]:
        """For each pair: whether it was already done, and why it failed, if it did."""
        outcomes: list[tuple[bool, str | None]] = []
        with self._terminal.bar("Pairs", len(pairs)) as bar:
            for number, pair in enumerate(pairs, 1):
                was_done, problem = self._attempt(pair)
                outcomes.append((was_done, problem))
                if not was_done:
                    _LOG.info("[%d/%d] %s", number, len(pairs), f"{pair.label} failed" if problem else pair.name)
                bar.update()
        return outcomes

    def _attempt(self, pair: Pair) -> tuple[bool, str | None]:
        if pair.problem:
            return False, pair.problem
        try:
            recipe = self.ledger.recipe(pair)
            if self.ledger.is_done(pair, recipe):
                return True, None
            self._make(pair)
            self.ledger.record(pair, recipe)
        except Exception as error:
            problem = explain(error)
            if problem is None:
                _LOG.exception("%s met a fault in the program:", pair.label)
            return False, problem or f"{type(error).__name__}, shown above"
        return False, None

    def _make(self, pair: Pair) -> None:
        source, reference = (self._read(path, file_digest(path)) for path in (pair.source, pair.reference))
        output = self.ledger.output(pair)
        check_writable(output, photo_of(source))
        result = run_stages(self._models, source, reference, self._options, self._terminal.progress).result
        write_photo(result.photo, output)
        for note in result.notes:
            _LOG.warning("%s: %s", pair.name, note)


def _write_sheets(
    pairs: Sequence[Pair], outputs: dict[str, Path], workspace: Workspace, folder: Path, inputs: Inputs
) -> None:
    present = {name: path for name, path in outputs.items() if path.is_file()}  # other machines may keep their own
    for number, page in enumerate(contact_sheets(pairs, present, lambda path: photo_of(workspace.read(path))), 1):
        inputs.protect(path := folder / f"contact-sheet-{number}.jpg")
        write_photo(page, path)
        _LOG.info("Wrote %s", path)
