"""`hair-transfer evaluate`."""

from argparse import Namespace

from ..evaluation import command
from .terminal import Terminal
from .workspace import Workspace


def main(args: Namespace, terminal: Terminal) -> int:
    return command.main(args, Workspace(args, terminal.progress).models, terminal.progress)
