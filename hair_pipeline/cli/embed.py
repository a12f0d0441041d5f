"""`hair-transfer embed`."""

import logging
from argparse import Namespace

from ..haircuts import haircut_of
from ..io.atomic import check_destination
from ..io.files import read_mask, read_photo
from ..io.paths import Inputs
from ..latent_files import check_latent_name, save_latent
from ..pipeline import Options, embed_photo
from .terminal import Terminal
from .workspace import Workspace

_LOG = logging.getLogger(__name__)


def main(args: Namespace, terminal: Terminal) -> int:
    workspace, inputs = Workspace(args, terminal.progress), Inputs([args.photo, args.hair_mask or args.photo])
    workspace.check_output(inputs)
    check_latent_name(args.output)
    check_destination(args.output)
    photo, hair = read_photo(args.photo), args.hair_mask and read_mask(args.hair_mask)
    models = workspace.models
    latent = embed_photo(models, photo, Options(preset=args.preset, seed=args.seed), args.face, terminal.progress, hair)
    if args.haircut:
        latent = haircut_of(models, latent, terminal.progress)
    workspace.check_output(inputs)  # a model may have been downloaded to that name since
    save_latent(latent, args.output)
    for note in latent.head.notes:
        _LOG.warning("%s", note)
    _LOG.info("Wrote %s", args.output)
    return 0
