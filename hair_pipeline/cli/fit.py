"""`hair-transfer fit`."""

import logging
from argparse import Namespace

from ..training.fit import fit_generator
from .terminal import Terminal
from .workspace import usable_device

_LOG = logging.getLogger(__name__)


def main(args: Namespace, terminal: Terminal) -> int:
    device = usable_device(args.device)
    path = fit_generator(args.models, args.generator, device, args.samples, args.seed, terminal.progress)
    _LOG.info("Wrote %s", path)
    return 0
