"""`hair-transfer batch`."""

import logging
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import NamedTuple

from ..batch.contact import contact_sheets
from ..batch.ledger import Ledger
from ..batch.pairs import Pair, checked, folded, from_folders, from_table, stem_of
from ..batch.ranks import Ranks
from ..client_sheets import Look, client_sheets
from ..errors import HairError
from ..failures import explain
from ..io.digests import file_digest
from ..io.files import check_writable, encode_photo, read_photo
from ..io.outputs import Outputs, Spared
from ..io.paths import Inputs
from ..pipeline import head_in, run_stages
from ..values import Head, Photo
from .terminal import Terminal
from .workspace import Workspace, photo_of

_LOG = logging.getLogger(__name__)
_WRITTEN, _DONE, _EDITED, _IN_THE_WAY, _FAILED = "written", "done", "edited", "in the way", "failed"


class _Outcome(NamedTuple):
    kind: str
    message: str = ""


def main(args: Namespace, terminal: Terminal) -> int:
    workspace = Workspace(args, terminal.progress)
    listed = _pairs(args)
    photos = (path for pair in listed for path in (pair.source, pair.reference))
    inputs = Inputs([args.pairs, *workspace.control_files(), *photos])
    pairs = checked(listed[: args.first], args.output, inputs)
    places = [place for place in (args.pairs, args.references) if place]
    outputs = Outputs(args.output, "batch", places, inputs, args.overwrite)

    ranks = Ranks()
    args.device = ranks.device(args.device)
    reports = ranks.gather(_Worker(workspace, outputs, terminal).run_all(ranks.share(pairs)))
    if reports is None:
        return 0

    outcomes = list(zip(pairs, (_Outcome(*outcome) for report in reports for outcome in report), strict=True))
    counts = Counter(kind for _, (kind, _) in outcomes)
    spared = counts[_EDITED] + counts[_IN_THE_WAY]
    tally = f"{counts[_WRITTEN]} written, {counts[_DONE]} already done{f', {spared} spared' if spared else ''}"
    _LOG.info("%s and %d failed, in %s", tally, counts[_FAILED], args.output)
    for pair, (kind, message) in outcomes:
        if message:
            _LOG.log(logging.WARNING if kind == _EDITED else logging.ERROR, "%s: %s", pair.label, message)
    if args.references is not None or args.sheet:
        made = [pair for pair, (kind, _) in outcomes if kind in (_WRITTEN, _DONE)]
        made += [pair for pair, (kind, _) in outcomes if kind == _EDITED and _is_picture(outputs.path(pair.name))]
        _write_sheets(pairs, made, workspace, outputs, args)
    return 1 if counts[_FAILED] or counts[_IN_THE_WAY] else 0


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

    def __init__(self, workspace: Workspace, outputs: Outputs, terminal: Terminal) -> None:
        self._options = workspace.options()
        self._models = workspace.models
        self._workspace, self._outputs, self._terminal = workspace, outputs, terminal
        self._ledger = Ledger(workspace.settings())
        # Neighbouring pairs mostly share a photo. The digest makes a file that has changed a new entry.
        self._read = lru_cache(maxsize=2)(lambda path, digest: workspace.read(path))

    def run_all(self, pairs: Sequence[Pair]) -> list[_Outcome]:
        outcomes = []
        with self._terminal.bar("Pairs", len(pairs)) as bar:
            for number, pair in enumerate(pairs, 1):
                outcomes.append(outcome := self._attempt(pair))
                if outcome.kind == _WRITTEN:
                    written = self._outputs.path(pair.name).relative_to(self._outputs.folder)
                    _LOG.info("[%d/%d] %s", number, len(pairs), written)
                elif outcome.kind == _FAILED:
                    _LOG.info("[%d/%d] %s failed", number, len(pairs), pair.label)
                bar.update()
        return outcomes

    def _attempt(self, pair: Pair) -> _Outcome:
        if pair.problem:
            return _Outcome(_FAILED, pair.problem)
        try:
            origin = self._ledger.origin(pair.source, pair.reference)
            if self._outputs.has(pair.name, origin):
                return _Outcome(_DONE)
            self._outputs.check(pair.name, origin)
            self._outputs.write(pair.name, self._make(pair), origin)
        except Spared as spared:
            return _Outcome(_EDITED if spared.is_edited else _IN_THE_WAY, str(spared))
        except Exception as error:
            problem = explain(error)
            if problem is None:
                _LOG.exception("%s met a fault in the program:", pair.label)
            return _Outcome(_FAILED, problem or f"{type(error).__name__}, shown above")
        return _Outcome(_WRITTEN)

    def _make(self, pair: Pair) -> bytes:
        source, reference = (self._read(path, file_digest(path)) for path in (pair.source, pair.reference))
        output = self._outputs.path(pair.name)
        check_writable(output, photo_of(source))
        result = run_stages(self._models, source, reference, self._options, self._terminal.progress).result
        result = self._workspace.restyled(source, result)
        for note in result.notes:
            _LOG.warning("%s: %s", pair.name, note)
        return encode_photo(result.photo, output)


def _is_picture(path: Path) -> bool:
    try:
        read_photo(path)
    except HairError:
        return False
    return True


def _client_pages(
    pairs: Sequence[Pair], results: Mapping[str, Path], workspace: Workspace, args: Namespace
) -> Iterator[Photo]:
    """For the pairs of one source."""

    def head(path: Path, face: int | None) -> Head:
        return head_in(workspace.models, workspace.read(path), face, path.name)

    looks = (
        Look(
            read_photo(results[pair.name]),
            pair.caption or pair.reference.stem,
            head(pair.reference, args.reference_face),
        )
        for pair in pairs
    )
    return client_sheets(head(pairs[0].source, args.face), looks)


def _write_sheets(
    pairs: Sequence[Pair], made: Sequence[Pair], workspace: Workspace, outputs: Outputs, args: Namespace
) -> None:
    paths = {pair.name: outputs.path(pair.name) for pair in made}
    results = {name: path for name, path in paths.items() if path.is_file()}  # other machines may keep their own
    taken = {folded(pair.name) for pair in pairs}

    def write(stem: str, pages: Iterable[Photo]) -> None:
        """A page takes the next number whose file is no result, and need not be spared."""
        names = (name for number in count(1) if folded(name := f"{stem}-{number}.jpg") not in taken)
        for page in pages:
            for name in names:
                taken.add(folded(name))
                try:
                    _LOG.info("Wrote %s", outputs.write(name, encode_photo(page, name)))
                    break
                except Spared as spared:
                    _LOG.warning("%s", spared)

    if args.references is not None:
        write("contact-sheet", contact_sheets(pairs, results, lambda path: photo_of(workspace.read(path))))
    if args.sheet:
        clients = defaultdict(list)
        for pair in pairs:
            if pair.problem is None and pair.name in results:
                clients[pair.source].append(pair)
        for source, own in clients.items():
            write(f"sheet-{stem_of(source)}", _client_pages(own, results, workspace, args))
