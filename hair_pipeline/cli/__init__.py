"""The `hair-transfer` command. Only the chosen subcommand's module imports torch."""

import logging
import sys
from collections.abc import Sequence
from importlib import import_module

from ..failures import explain
from .arguments import parse

_INTERRUPTED = 130  # as shells report Ctrl+C


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    args = parse(sys.argv[1:] if argv is None else argv)
    from .terminal import Terminal

    with Terminal(args.quiet) as terminal:
        try:
            return import_module(f".{args.command}", __name__).main(args, terminal)
        except KeyboardInterrupt:
            logging.getLogger(__name__).error("Interrupted.")
            return _INTERRUPTED
        except Exception as error:
            if (line := explain(error)) is None:
                raise
            logging.getLogger(__name__).error("%s", line)
            return 1
