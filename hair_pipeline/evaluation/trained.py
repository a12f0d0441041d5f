"""The baselines that have weights. The plugin's archive leaves those out."""

from pathlib import Path

from ..weights.store import head_path

FOLDER = Path(__file__).with_name("weights")


def weights_of(method: str, generator: str, folder: Path = FOLDER) -> Path | None:
    """The file that a method needs, if it needs one."""
    name = {"hairfit": "hairfit", "stylefusion": f"stylefusion-{generator}"}.get(method)
    return None if name is None else head_path(name, folder)
