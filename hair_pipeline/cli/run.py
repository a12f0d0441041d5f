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
from ..restyling import restyle
from ..sheets import sheet
from ..stages.wiring import expect_person
from ..values import Latent, Photo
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
    run = _transfer(args, workspace, source, terminal) if args.reference or args.colour else None
    photo, notes = (photo_of(source), ()) if run is None else (run.result.photo, run.result.notes)
    if args.restyle:
        face = args.face
        if isinstance(source, Latent):
            expect_person(source)
            face = face or source.head.face
        changed = restyle(photo, args.restyle, workspace.models, face, args.preset, terminal.progress)
        photo, notes = changed.photo, tuple(dict.fromkeys(notes + changed.notes))

    write_photo(photo, args.output)
    if stages and run:
        files = (
            file
            for file in _stage_files(workspace.models, run)
            if stages.path(file[0]).resolve() != args.output.resolve()
        )
        for spared in stages.write_all(files):
            _LOG.warning("%s", spared)
    for note in notes:
        _LOG.warning("%s", note)
    _LOG.info("Wrote %s", args.output)
    return 0


def _transfer(args: Namespace, workspace: Workspace, source: Photo | Latent, terminal: Terminal) -> Run:
    reference = source if args.reference is None else workspace.read(args.reference)
    options = replace(
        workspace.options(),
        reference_mask=args.reference_mask and read_mask(args.reference_mask),
        other_views=tuple(map(workspace.read, args.other_view)),
    )
    if args.reference is None:
        options = replace(options, take="colour", reference_face=options.face)
    return run_stages(workspace.models, source, reference, options, terminal.progress)


def _stage_files(models: Models, run: Run) -> Iterator[tuple[str, bytes]]:
    figure = intermediates(models, run.source, run.reference, run.aligned, run.objective, run.inpainted, run.blended)
    pictures = {f"{number:02}-{name}": picture for number, (name, picture) in enumerate(figure.items(), 1)}
    pictures["sheet"] = sheet(list(figure.values()), list(figure))
    pictures["mask-hair"], pictures["mask-uncovered"] = run.result.hair, run.result.uncovered
    for name, picture in pictures.items():
        yield f"{name}.png", encode_photo(Photo(picture.expand(1, 3, -1, -1)), f"{name}.png")
