"""Reads and writes the small networks that this project trains."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from ..errors import HairError
from ..io.atomic import atomic
from ..networks.layers import frozen

HEADS = Path(__file__).with_name("heads")


def head_path(name: str, folder: Path = HEADS) -> Path:
    return folder / f"{name}.safetensors"


def save_head(head: nn.Module, path: Path) -> None:
    """Weights are stored in half precision, statistics as they are."""
    weights = dict(head.named_parameters())
    state = {name: value.half() if name in weights else value for name, value in head.state_dict().items()}
    if not all(value.isfinite().all() for value in state.values()):
        raise HairError(f"Training diverged, so {path.name} was not written.")
    with atomic(path) as temporary:
        temporary.write_bytes(save({name: value.cpu().contiguous() for name, value in state.items()}))


def load_head[Module: nn.Module](head: Module, path: Path) -> Module:
    try:
        head.load_state_dict(load_file(path))
    except (SafetensorError, RuntimeError) as error:
        raise HairError(f"{path} is damaged, or is not a head of this version. Delete it and fit it again.") from error
    return frozen(head)
