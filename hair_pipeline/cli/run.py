"""`hair-transfer run`."""

import logging
from argparse import Namespace
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from ..io.atomic import check_destination
from ..io.files import check_writable, encode_photo, read_mask, write_photo
from ..io.outputs import Outputs
from ..io.paths import Inputs
from ..layers import layers_of
from ..models import Models
from ..pipeline import Run, run_stages
from ..previews import intermediates
from ..sheets import sheet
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
    wanted = {"stages": args.stages, "layers": args.layers}
    folders = {kind: Outputs(path, "run", [], inputs, args.overwrite) for kind, path in wanted.items() if path}

    source = workspace.read(args.source)
    check_writable(args.output, photo_of(source))
    run = _transfer(args, workspace, source, terminal) if args.reference or args.colour else None
    result = workspace.restyled(source, None if run is None else run.result)
    layers = run and args.layers and layers_of(run.blended)

    write_photo(result.photo, args.output)
    if run and args.stages:
        _write_beside(args.output, folders["stages"], _stage_pictures(workspace.models, run))
    if layers:
        _write_beside(args.output, folders["layers"], vars(layers).items())
    for note in result.notes:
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


def _write_beside(output: Path, folder: Outputs, photos: Iterable[tuple[str, Photo]]) -> None:
    """Each photo as a PNG of its name, unless that is the `output`."""
    named = ((f"{name}.png", photo) for name, photo in photos)
    files = (
        (name, encode_photo(photo, name)) for name, photo in named if folder.path(name).resolve() != output.resolve()
    )
    for spared in folder.write_all(files):
        _LOG.warning("%s", spared)


def _stage_pictures(models: Models, run: Run) -> Iterator[tuple[str, Photo]]:
    figure = intermediates(models, run.source, run.reference, run.aligned, run.objective, run.inpainted, run.blended)
    pictures = {f"{number:02}-{name}": picture for number, (name, picture) in enumerate(figure.items(), 1)}
    pictures["sheet"] = sheet(list(figure.values()), list(figure))
    pictures["mask-hair"], pictures["mask-uncovered"] = run.result.hair, run.result.uncovered
    for name, picture in pictures.items():
        yield name, Photo(picture.expand(1, 3, -1, -1))
