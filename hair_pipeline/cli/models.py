"""`hair-transfer models`."""

import logging
from argparse import Namespace

from ..errors import HairError
from ..networks.choices import generators
from ..text import printable
from ..weights.catalogue import CATALOGUE, COMMON, default_folder
from ..weights.fetch import fetch
from .terminal import Terminal

_LOG = logging.getLogger(__name__)


def main(args: Namespace, terminal: Terminal) -> int:
    folder = args.models or default_folder()
    if args.generator not in (choices := generators(folder)):
        raise HairError(f"There is no generator {args.generator!r} in {folder}. Choose from {', '.join(choices)}.")
    for name in (*COMMON, args.generator):
        if model := CATALOGUE.get(name):  # a user's own checkpoint is already there
            fetch(name, folder, terminal.progress)
            _LOG.info("Checked %s (%s)", model.title, model.licence)
    print(printable(str(folder)))
    return 0
