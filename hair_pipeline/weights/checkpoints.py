"""Reads PyTorch checkpoints without running any code in them.

torch does that for its zip format alone. The published LPIPS and StyleGAN2 weights are older: five pickles in a row,
and then the storages' bytes.
"""

import pickle
from argparse import Namespace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import torch
from torch import Tensor

_DTYPES = {
    "FloatStorage": torch.float32,
    "HalfStorage": torch.float16,
    "DoubleStorage": torch.float64,
    "LongStorage": torch.int64,
}


class _View(NamedTuple):
    """Stands for a tensor until the storages are read."""

    storage: str
    offset: int
    size: tuple[int, ...]
    stride: tuple[int, ...]


class _Entries(dict[str, Any]):
    """Stands for a state dictionary or a run's flags, which have attributes too."""


class _Unpickler(pickle.Unpickler):
    """Builds plain containers and `_View`s, and nothing else."""

    def __init__(self, file: BinaryIO, dtypes: dict[str, torch.dtype]) -> None:
        super().__init__(file, encoding="utf-8")
        self.dtypes = dtypes

    def find_class(self, module: str, name: str) -> Any:
        match module, name:
            case "torch", _ if name in _DTYPES:
                return _DTYPES[name]
            case _, "_rebuild_tensor_v2":
                return lambda *given: _View(*given[:4])
            case ("collections", "OrderedDict") | ("argparse", "Namespace"):
                return _Entries
        raise pickle.UnpicklingError(f"{module}.{name} is not a weight")

    def persistent_load(self, saved: Any) -> str:
        _, dtype, key, *_ = saved
        self.dtypes[key] = dtype
        return key


def _filled(value: Any, storages: dict[str, Tensor]) -> Any:
    if isinstance(value, _View):
        return storages[value.storage].as_strided(value.size, value.stride, value.offset)
    return {key: _filled(part, storages) for key, part in value.items()} if isinstance(value, dict) else value


def _read_old(file: BinaryIO) -> Any:
    dtypes: dict[str, torch.dtype] = {}
    *_, checkpoint, keys = (_Unpickler(file, dtypes).load() for _ in range(5))
    rest, at, storages = memoryview(bytearray(file.read())), 0, {}
    for key in keys:
        count = int.from_bytes(rest[at : at + 8], "little")
        storages[key] = torch.frombuffer(rest, dtype=dtypes[key], count=count, offset=at + 8).clone()
        at += 8 + storages[key].nbytes
    return _filled(checkpoint, storages)


def read_checkpoint(path: Path) -> Any:
    """What the file holds, with its tensors on the CPU. Raises what `torch.load` would for a damaged one."""
    with path.open("rb") as file:
        if not file.peek(2).startswith(b"PK"):
            try:
                return _read_old(file)
            except (TypeError, AttributeError, OverflowError) as error:
                raise pickle.UnpicklingError("the file is not laid out as a checkpoint is") from error
    # Training runs save their flags beside the weights. What the program itself has allowed must stay allowed.
    extra: list[Any] = [] if Namespace in torch.serialization.get_safe_globals() else [Namespace]
    with torch.serialization.safe_globals(extra):
        return torch.load(path, "cpu", weights_only=True)
