"""`hair-transfer evaluate`."""

from argparse import Namespace

from ..evaluation.command import main as evaluate
from .terminal import Terminal
from .workspace import Workspace


def main(args: Namespace, terminal: Terminal) -> int:
    return evaluate(args, lambda: Workspace(args, terminal.progress).models, terminal.progress)
