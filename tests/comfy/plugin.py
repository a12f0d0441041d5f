"""The plugin's modules that need no ComfyUI, imported as ComfyUI does: with the project's root off sys.path."""

import importlib
import importlib.util
import sys

from server import ROOT

_NAME = "hair_plugin"
sys.modules[_NAME] = importlib.util.module_from_spec(
    importlib.util.spec_from_file_location(_NAME, ROOT / "__init__.py")
)


def node_module(name):
    return importlib.import_module(f"{_NAME}.nodes.{name}")
