"""The `hair-transfer` command. torch is imported only once the flags are parsed."""

import logging
import sys
import warnings
from collections.abc import Callable, Sequence

from ..failures import explain
from .arguments import parse

_INTERRUPTED = 130  # as shells report Ctrl+C


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command and return its exit status."""
    args = parse(sys.argv[1:] if argv is None else argv)
    from .terminal import Terminal

    with Terminal(args.quiet) as terminal, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Image size .* exceeds limit")  # Pillow's, for TIFFs within our own limit
        try:
            return _command(args.command)(args, terminal)
        except KeyboardInterrupt:
            logging.getLogger(__name__).error("Interrupted.")
            return _INTERRUPTED
        except Exception as error:
            if (line := explain(error)) is None:
                raise
            logging.getLogger(__name__).error("%s", line)
            return 1


def _command(name: str) -> Callable[..., int]:
    from . import batch, embed, evaluate, fit, models, run

    modules = {"batch": batch, "embed": embed, "evaluate": evaluate, "fit": fit, "models": models, "run": run}
    return modules[name].main
