"""Embedded photos and haircuts as safetensors files.

Each field of the Latent, its Head and its Photo is stored under its dotted name, such as "head.photo.pixels".
Tensors and bytes are the file's tensors. The metadata holds the format, its version, the kind of latent, the
generator's name, and as JSON the other fields ("values") and how to restore each tensor ("tensors"). A haircut's
pictures are mostly blank, so each is stored as the bytes of a PNG.
"""

import json
import math
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, is_dataclass, replace
from io import BytesIO
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np
import torch
from PIL import Image
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from . import canvas
from .errors import HairError
from .hair.light import measure_light
from .haircuts import restored
from .io.atomic import atomic
from .io.form import check_size, from_levels, to_levels, to_pillow
from .io.paths import LATENT_SUFFIX, PathLike
from .labels import Label
from .models import Models
from .networks.backbone import PATCH
from .values import Haircut, Latent

FORMAT = "hair-transfer latent"
VERSION = 2

_KINDS = {"photo": Latent, "haircut": Haircut}
_FORMAT_1_NAMES = {"head.beneath": "head.amodal"}
_DERIVED = ("f", "head.image", "head.tokens")  # a haircut's file leaves these out: they are most of its size
_PENDING = torch.empty(0)  # stands for a tensor that is worked out once the rest is read
_LIGHT = {"black": 3, "gain": 3, "slope": 1, "colourful": 1, "sharpness": 1}  # channels
_FLOATS = {"float32": torch.float32, "float16": torch.float16, "bfloat16": torch.bfloat16}
_DTYPES = {**_FLOATS, "uint8": torch.uint8}
_LONGEST_METADATA = 1 << 16  # characters
_SCALES = (1e-2, 1e3)  # the fewest and most photo pixels to a canvas pixel


@dataclass(frozen=True)
class _Rule:
    """What a stored tensor must be. None in a shape is any length."""

    shape: tuple[int | None, ...]
    low: float = -1e6
    high: float = 1e6
    floating: bool = True
    on_cpu: bool = False


def _map(channels: int) -> _Rule:
    return _Rule((1, channels, *canvas.SIZE), -0.5, 1.5)  # resampling overshoots


def _rules(rows: int | None) -> dict[str, _Rule]:
    labels = _Rule((1, 1, *canvas.SIZE), 0, len(Label) - 1, floating=False)
    return {
        "w": _Rule((1, rows, 512)),
        "f": _Rule((1, 512, *canvas.CELLS)),
        "head.photo.pixels": _Rule((1, 3, None, None), 0, 1, on_cpu=True),
        "head.photo.alpha": _Rule((1, 1, None, None), 0, 1, on_cpu=True),
        "head.photo.profile": _Rule((None,), floating=False, on_cpu=True),
        "head.to_photo": _Rule((2, 3), on_cpu=True),
        "head.boxes": _Rule((None, 4), on_cpu=True),
        "head.landmarks": _Rule((468, 3), -4 * canvas.HEIGHT, 4 * canvas.HEIGHT, on_cpu=True),
        "head.shoulders": _Rule((2, 2), -4 * canvas.HEIGHT, 4 * canvas.HEIGHT, on_cpu=True),
        "head.image": _map(3),
        "head.inside": _map(1),
        "head.labels": labels,
        "head.amodal": labels,
        "head.hair": _map(1),
        "head.hands": _map(1),
        "head.tokens": _Rule((1, 768, *(length // PATCH for length in canvas.SIZE))),
        **{f"head.light.{name}": _Rule((1, channels, 1, 1), -1e3, 1e3) for name, channels in _LIGHT.items()},
    }


class _Damaged(Exception):
    """Says what in a latent breaks the format."""


def is_latent_file(path: PathLike) -> bool:
    """Whether the name is that of a saved latent rather than a photo."""
    return Path(path).suffix.lower() == LATENT_SUFFIX


def check_latent_name(path: PathLike) -> None:
    """Raise HairError unless a latent saved under this name would be recognised as one."""
    if not is_latent_file(path):
        raise HairError(f"Cannot write {path}: the name of a saved latent must end in {LATENT_SUFFIX}.")


def save_latent(latent: Latent, path: PathLike) -> None:
    """Write an embedded photo, which the file then holds whole, or a haircut: atomically and without loss."""
    check_latent_name(path)
    kind = next((name for name, known in _KINDS.items() if type(latent) is known), None)
    if kind is None:
        raise HairError("Only an embedded photo can be saved: take the latent from Embed, not from a later stage.")
    rules = _rules(None)
    stored, layouts, values = {}, {}, {}
    try:
        _check_geometry(latent)
        for name, value in _flatten(latent):
            if name == "generator" or (kind == "haircut" and name in _DERIVED):
                continue
            if isinstance(value, bytes):
                value = torch.frombuffer(bytearray(value), dtype=torch.uint8)
            if isinstance(value, Tensor):
                _check_tensor(name, value, rules[name])
                stored[name], layouts[name] = _pack(value.detach().cpu(), compress=kind == "haircut")
            else:
                values[name] = value
    except _Damaged as error:
        raise HairError(f"This latent cannot be saved: {error}.") from error
    metadata = {
        "format": FORMAT,
        "version": str(VERSION),
        "kind": kind,
        "generator": latent.generator,
        "values": json.dumps(values),
        "tensors": json.dumps(layouts),
    }
    with atomic(path) as temporary:
        temporary.write_bytes(save(stored, metadata))


def load_latent(path: PathLike, models: Models) -> Latent:
    """A saved latent, on the models' device. Raises HairError if it is damaged or is not for these models."""
    try:
        with open(path, "rb"), safe_open(path, "pt") as file:  # open() names the cause of a failure better
            metadata = file.metadata() or {}
            version, kind = _origin(metadata, models)
            values, layouts, rules = (
                _json(metadata, "values"),
                _json(metadata, "tensors"),
                _rules(models.generator.rows),
            )
            names = {name: _FORMAT_1_NAMES.get(name, name) if version == 1 else name for name in layouts}
            if set(file.keys()) != set(layouts) or not set(names.values()) <= set(rules) or set(values) & set(rules):
                raise _Damaged("its tensors are not those of a latent")
            for stored, name in names.items():
                tensor = _unpack(name, file.get_tensor(stored), layouts[stored], rules[name])
                values[name] = tensor if rules[name].on_cpu else tensor.to(models.device)
        values["generator"] = models.generator.name
        if version == 1:
            values = {"seed": 0, "head.photo.bits": 8} | values
            values |= dict.fromkeys(["head.shoulders", *(f"head.light.{name}" for name in _LIGHT)], _PENDING)
        if kind is Haircut:
            values |= dict.fromkeys(_DERIVED, _PENDING.to(models.device))
        latent = _build(kind, "", values)
        if values:
            raise _Damaged(f"it has the unknown field {next(iter(values))[:40]!r}")
        _check_geometry(latent)
    except SafetensorError as error:
        raise HairError(f"Cannot read {path}: it is cut short, or is not a safetensors file.") from error
    except _Damaged as error:
        raise HairError(f"Cannot read {path}: it is damaged ({error}). Embed the photo again.") from error
    except HairError as error:
        raise HairError(f"Cannot read {path}. {error}") from error
    except OSError as error:
        raise HairError(f"Cannot read {path}: {error.strerror or error}.") from error
    if version == 1:
        head = latent.head
        light = measure_light(models.meter, head.photo, head.to_photo, head.image, head.inside, head.labels)
        return replace(
            latent, head=replace(head, light=light, shoulders=models.body(head.image, head.inside).shoulders)
        )
    return restored(models, latent) if kind is Haircut else latent


def _flatten(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The dotted name and value of each field that is set."""
    for field in fields(value):
        name, part = prefix + field.name, getattr(value, field.name)
        if is_dataclass(part):
            yield from _flatten(part, f"{name}.")
        elif part is not None:
            yield name, part


def _build(kind: Any, prefix: str, values: dict[str, Any]) -> Any:
    """The inverse of _flatten. It removes from `values` what it uses."""
    hints = get_type_hints(kind)
    parts: dict[str, Any] = {}
    for field in fields(kind):
        name, hint = prefix + field.name, hints[field.name]
        optional = isinstance(hint, UnionType)
        hint = get_args(hint)[0] if optional else hint
        if optional and name not in values:
            parts[field.name] = None
        elif is_dataclass(hint):
            parts[field.name] = _build(hint, f"{name}.", values)
        else:
            parts[field.name] = _as_type(name, values.pop(name, None), hint)
    return kind(**parts)


def _as_type(name: str, value: Any, hint: Any) -> Any:
    if hint is bytes and isinstance(value, Tensor):
        return value.numpy().tobytes()
    if get_origin(hint) is tuple and isinstance(value, list):
        return tuple(_as_type(name, item, get_args(hint)[0]) for item in value)
    if type(value) is not hint or (hint is float and not math.isfinite(value)):
        raise _Damaged(f"{name} is missing or of the wrong type")
    if hint is str and not value.isprintable():  # it is shown in terminals
        raise _Damaged(f"{name} is not plain text")
    return value


def _pack(tensor: Tensor, compress: bool = False) -> tuple[Tensor, dict[str, Any]]:
    """The narrowest exact form of a tensor, and what _unpack needs to undo it.

    The order of the axes in memory is kept, because it decides which kernels run, and so the last bits of a result.
    """
    narrow = _narrowest(tensor).clone(memory_format=torch.contiguous_format)
    dtype = str(tensor.dtype).removeprefix("torch.")
    order = sorted(range(tensor.ndim), key=lambda axis: (-tensor.stride()[axis], -tensor.shape[axis]))
    layout = {"dtype": dtype, "order": order, "crc32": _checksum(narrow)}
    if compress and narrow.ndim == 4 and narrow.dtype == torch.uint8:
        to_pillow(from_levels(narrow)).save(file := BytesIO(), "PNG")
        return torch.frombuffer(bytearray(file.getbuffer()), dtype=torch.uint8), layout | {"png": True}
    return narrow, layout


def _decoded(name: str, stored: Tensor) -> Tensor:
    """[1, C, H, W] uint8 from the bytes of a PNG."""
    _check_form(name, stored, _Rule((None,)))
    try:
        with Image.open(BytesIO(stored.view(torch.uint8).numpy().tobytes()), formats=["PNG"]) as image:
            check_size(image.height, image.width)
            levels = np.array(image if image.mode == "L" else image.convert("RGB"))
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise _Damaged(f"{name} is no whole PNG") from error
    return torch.from_numpy(np.atleast_3d(levels)).permute(2, 0, 1)[None].contiguous()


def _narrowest(tensor: Tensor) -> Tensor:
    if tensor.dtype != torch.float32:
        return tensor
    if tensor.ndim == 4 and tensor.shape[1] <= 3 and torch.equal(from_levels(levels := to_levels(tensor)), tensor):
        return levels
    for dtype in (torch.bfloat16, torch.float16):
        if torch.equal((half := tensor.to(dtype)).float(), tensor):
            return half
    return tensor


def _unpack(name: str, stored: Tensor, layout: Any, rule: _Rule) -> Tensor:
    if isinstance(layout, dict) and layout.get("png"):
        stored = _decoded(name, stored)
    _check_form(name, stored, rule)
    axes = list(range(stored.ndim))
    match layout:
        case {"dtype": str(dtype), "order": [*order], "crc32": int(checksum)} if (
            dtype in _DTYPES and all(type(axis) is int for axis in order) and sorted(order) == axes
        ):
            if checksum != _checksum(stored):
                raise _Damaged(f"{name} fails its checksum")
        case _:
            raise _Damaged(f"the layout of {name} is invalid")
    if stored.dtype != _DTYPES[dtype] and dtype != "float32":
        raise _Damaged(f"{name} is stored in the wrong type")
    tensor = stored.new_empty(stored.permute(order).shape, dtype=_DTYPES[dtype]).movedim(axes, order)
    tensor.copy_(from_levels(stored) if stored.dtype == torch.uint8 and dtype == "float32" else stored)
    _check_tensor(name, tensor, rule)
    return tensor


def _checksum(tensor: Tensor) -> int:
    return zlib.crc32(tensor.flatten().view(torch.uint8).numpy().data)


def _origin(metadata: Mapping[str, str], models: Models) -> tuple[int, type[Latent]]:
    """The file's format version, and the kind of latent in it."""
    if metadata.get("format") != FORMAT:
        raise HairError("It is a safetensors file, but not a saved hair latent.")
    version, generator = metadata.get("version", ""), metadata.get("generator", "")
    if version not in map(str, range(1, VERSION + 1)):
        if version.isdecimal() and len(version) < 10 and int(version) > VERSION:
            raise HairError(f"It has format {version}, and this version reads format {VERSION}. Update hair-transfer.")
        raise _Damaged("its format version is invalid")
    if generator != models.generator.name:
        raise HairError(
            f"It was embedded with the generator {generator[:80]!r}, but {models.generator.name!r} is loaded. "
            "Choose that generator, or embed the photo again."
        )
    if (kind := "photo" if version == "1" else metadata.get("kind", "")) not in _KINDS:
        raise _Damaged("its kind is unknown")
    return int(version), _KINDS[kind]


def _json(metadata: Mapping[str, str], key: str) -> dict[str, Any]:
    text = metadata.get(key, "")
    if len(text) > _LONGEST_METADATA:
        raise _Damaged(f"its list of {key} is too long")
    try:
        parsed = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise _Damaged(f"its list of {key} is not JSON") from error
    if not isinstance(parsed, dict):
        raise _Damaged(f"its list of {key} is not a JSON object")
    return parsed


def _check_form(name: str, tensor: Tensor, rule: _Rule) -> None:
    fits = tensor.ndim == len(rule.shape) and all(
        wanted in (None, length) for wanted, length in zip(rule.shape, tensor.shape, strict=True)
    )
    if not fits or not tensor.numel() or tensor.dtype not in _DTYPES.values():
        raise _Damaged(f"{name} is {tensor.dtype} of shape {list(tensor.shape[:8])}")
    if tensor.ndim == 4:
        check_size(*tensor.shape[-2:])


def _check_tensor(name: str, tensor: Tensor, rule: _Rule) -> None:
    _check_form(name, tensor, rule)
    if tensor.is_floating_point() != rule.floating:
        raise _Damaged(f"{name} is {tensor.dtype}")
    low, high = (float(bound) for bound in tensor.detach().aminmax())
    if not rule.low <= low <= high <= rule.high:  # also false for NaN
        raise _Damaged(f"{name} has values out of range")


def _check_geometry(latent: Latent) -> None:
    head = latent.head
    if head.photo.alpha is not None and head.photo.alpha.shape[-2:] != head.photo.size:
        raise _Damaged("the photo's alpha has another size")
    if head.photo.bits not in (8, 16) or len(head.photo.dpi or (1, 1)) != 2:
        raise _Damaged("the photo's depth or resolution is impossible")
    if not 1 <= head.face <= len(head.boxes):
        raise _Damaged("the chosen face is not among the photo's faces")
    if not all(_SCALES[0] <= scale <= _SCALES[1] for scale in torch.linalg.svdvals(head.to_photo[:, :2].float())):
        raise _Damaged("the head's place in the photo is impossible")
