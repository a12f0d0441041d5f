"""`hair-transfer fit`."""

import logging
from argparse import Namespace

from ..models import fit_generator
from .terminal import Terminal

_LOG = logging.getLogger(__name__)


def main(args: Namespace, terminal: Terminal) -> int:
    paths = fit_generator(args.models, args.generator, args.device, args.samples, args.seed, terminal.progress)
    _LOG.info("Wrote %s and %s", *paths)
    return 0
