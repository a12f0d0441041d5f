"""`hair-transfer run`."""

import logging
from argparse import Namespace
from collections.abc import Iterator
from dataclasses import replace

from ..io.atomic import check_destination
from ..io.files import check_writable, encode_photo, read_mask, write_photo
from ..io.outputs import Outputs
from ..io.paths import Inputs
from ..models import Models
from ..pipeline import Run, run_stages
from ..previews import intermediates
from ..sheets import sheet
from ..values import Photo
from .terminal import Terminal
from .workspace import Workspace, photo_of

_LOG = logging.getLogger(__name__)


def main(args: Namespace, terminal: Terminal) -> int:
    workspace = Workspace(args, terminal.progress)
    given = [args.source, args.reference, args.reference_mask, *args.other_view, *workspace.control_files()]
    inputs = Inputs([path for path in given if path])
    workspace.check_output(inputs)
    check_writable(args.output)
    check_destination(args.output)
    stages = args.stages and Outputs(args.stages, "run", [], inputs, args.overwrite)

    source = workspace.read(args.source)
    check_writable(args.output, photo_of(source))
    reference = source if args.reference is None else workspace.read(args.reference)
    options = replace(
        workspace.options(),
        reference_mask=args.reference_mask and read_mask(args.reference_mask),
        other_views=tuple(map(workspace.read, args.other_view)),
    )
    if args.reference is None:
        options = replace(options, take="colour", reference_face=options.face)
    run = run_stages(workspace.models, source, reference, options, terminal.progress)

    write_photo(run.result.photo, args.output)
    if stages:
        files = (
            file
            for file in _stage_files(workspace.models, run)
            if stages.path(file[0]).resolve() != args.output.resolve()
        )
        for spared in stages.write_all(files):
            _LOG.warning("%s", spared)
    for note in run.result.notes:
        _LOG.warning("%s", note)
    _LOG.info("Wrote %s", args.output)
    return 0


def _stage_files(models: Models, run: Run) -> Iterator[tuple[str, bytes]]:
    figure = intermediates(models, run.source, run.reference, run.aligned, run.objective, run.inpainted, run.blended)
    pictures = {f"{number:02}-{name}": picture for number, (name, picture) in enumerate(figure.items(), 1)}
    pictures["sheet"] = sheet(list(figure.values()), list(figure))
    pictures["mask-hair"], pictures["mask-uncovered"] = run.result.hair, run.result.uncovered
    for name, picture in pictures.items():
        yield f"{name}.png", encode_photo(Photo(picture.expand(1, 3, -1, -1)), f"{name}.png")
