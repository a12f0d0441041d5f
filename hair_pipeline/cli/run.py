"""`hair-transfer run`."""

import logging
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from ..atomic import check_destination
from ..paths import Inputs
from ..photo.files import check_writable, write_photo
from ..previews import intermediates
from ..sheets import sheet
from ..transfer import Run, run_stages
from ..values import Photo
from .terminal import Terminal
from .workspace import Workspace, photo_of

_LOG = logging.getLogger(__name__)


def main(args: Namespace, terminal: Terminal) -> int:
    workspace = Workspace(args, terminal.progress)
    inputs = Inputs([args.source, args.reference or args.source, *workspace.control_files()])
    inputs.protect(args.output)
    check_writable(args.output)
    check_destination(args.output)
    if args.stages is not None:
        check_destination(args.stages / "sheet.png")

    source = workspace.read(args.source)
    check_writable(args.output, photo_of(source))
    reference = source if args.reference is None else workspace.read(args.reference)
    options = workspace.options()
    if args.reference is None:
        options = replace(options, take="colour", reference_face=options.face)
    run = run_stages(workspace.models, source, reference, options, terminal.progress)

    pictures = {} if args.stages is None else _stage_pictures(run, args.stages)
    for path in pictures:
        inputs.protect(path)
    for path, picture in {**pictures, args.output: run.result.photo}.items():
        write_photo(picture, path)
    for note in run.result.notes:
        _LOG.warning("%s", note)
    _LOG.info("Wrote %s", args.output)
    return 0


def _stage_pictures(run: Run, folder: Path) -> dict[Path, Photo]:
    figure = intermediates(run.source, run.reference, run.aligned, run.objective, run.inpainted, run.blended)
    pictures = {f"{number:02}-{name}": picture for number, (name, picture) in enumerate(figure.items(), 1)}
    pictures["sheet"] = sheet(list(figure.values()), list(figure))
    pictures["mask-hair"], pictures["mask-uncovered"] = run.result.hair, run.result.uncovered
    return {folder / f"{name}.png": Photo(picture.expand(1, 3, -1, -1)) for name, picture in pictures.items()}
