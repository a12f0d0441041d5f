"""Reads a .tflite file as a list of operations and their constants."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from flatbuffers import number_types
from flatbuffers.table import Table

# The numbers below, like the positions of the fields, are those of TensorFlow Lite's schema.fbs.
_DTYPES = {0: "<f4", 1: "<f2", 2: "<i4"}
_INDEX_DTYPES = {1: "<i4", 2: "<u2", 3: "u1"}
_BYTE, _INT, _OFFSET = number_types.Uint8Flags, number_types.Int32Flags, number_types.Uint32Flags
_WINDOW = {"valid": _BYTE, "stride_x": _INT, "stride_y": _INT}
_KINDS: dict[int, tuple[str, dict[str, Any]]] = {  # each with its options' leading fields
    0: ("add", {"activation": _BYTE}),
    2: ("concatenate", {"axis": _INT, "activation": _BYTE}),
    3: ("convolve", {**_WINDOW, "activation": _BYTE}),
    4: ("depthwise", {**_WINDOW, "multiplier": _INT, "activation": _BYTE}),
    5: ("depth_to_space", {"block": _INT}),
    6: ("dequantize", {}),
    9: ("dense", {"activation": _BYTE}),
    14: ("sigmoid", {}),
    17: ("max_pool", {**_WINDOW, "width": _INT, "height": _INT, "activation": _BYTE}),
    19: ("relu", {}),
    22: ("reshape", {}),
    23: ("resize", {}),
    34: ("pad", {}),
    40: ("mean", {}),
    54: ("prelu", {}),
    124: ("densify", {}),
}


@dataclass(frozen=True)
class Operation:
    kind: str
    inputs: list[int]  # tensors, by their numbers
    output: int
    options: dict[str, int]


@dataclass(frozen=True)
class Graph:
    operations: list[Operation]  # in running order
    shapes: list[tuple[int, ...]]  # of every tensor; pictures are [1, H, W, C]
    constants: dict[int, np.ndarray]  # dense, and float32 or int32
    input: int
    outputs: list[int]


class _Record(Table):
    """A flatbuffer table whose fields are read by position."""

    def _find(self, field: int) -> int:
        return self.Offset(4 + 2 * field)

    def number(self, field: int, kind: Any = _INT) -> int:
        return self.Get(kind, self.Pos + at) if (at := self._find(field)) else 0

    def array(self, field: int, dtype: str = "<i4") -> np.ndarray:
        at = self._find(field)
        return np.frombuffer(self.Bytes, dtype, self.VectorLen(at), self.Vector(at)) if at else np.empty(0, dtype)

    def record(self, field: int) -> _Record:
        return _Record(self.Bytes, self.Indirect(self.Pos + self._find(field)))

    def records(self, field: int) -> list[_Record]:
        start = self.Vector(at) if (at := self._find(field)) else 0
        return [_Record(self.Bytes, self.Indirect(start + 4 * i)) for i in range(len(self.array(field)))]

    def has(self, field: int) -> bool:
        return bool(self._find(field))


def _constant(tensor: _Record, data: np.ndarray) -> np.ndarray:
    values, shape = data.view(_DTYPES[tensor.number(1, _BYTE)]), tensor.array(0)
    values = values.astype(np.float32 if values.dtype.kind == "f" else np.int32)
    if not tensor.has(6):
        return values.reshape(shape)
    last = tensor.record(6).records(2)[-1]  # a sparse tensor is compressed along its last dimension
    starts, columns = (last.record(field + 1).array(0, _INDEX_DTYPES[last.number(field, _BYTE)]) for field in (2, 4))
    dense = np.zeros((len(starts) - 1, shape[-1]), values.dtype)
    dense[np.repeat(np.arange(len(dense)), np.diff(starts)), columns] = values
    return dense.reshape(shape)


def read_graph(path: Path) -> Graph:
    """The file's first graph. It may use only the operations that MediaPipe's face, hand and pose models use."""
    data = path.read_bytes()
    model = _Record(data, Table(data, 0).Get(_OFFSET, 0))
    codes = [max(code.number(0, _BYTE), code.number(3)) for code in model.records(1)]
    graph, buffers = model.records(2)[0], model.records(4)
    tensors = graph.records(0)
    stored = ((index, buffers[tensor.number(2)].array(0, "u1")) for index, tensor in enumerate(tensors))
    constants = {index: _constant(tensors[index], values) for index, values in stored if len(values)}
    operations = []
    for operator in graph.records(3):
        kind, fields = _KINDS[codes[operator.number(0)]]
        inputs, (output,) = operator.array(1).tolist(), operator.array(2).tolist()
        if kind in ("dequantize", "densify"):  # _constant has done both
            constants[output] = constants.pop(inputs[0])
        else:
            options = {name: operator.record(4).number(i, size) for i, (name, size) in enumerate(fields.items())}
            operations.append(Operation(kind, inputs, output, options))
    shapes = [tuple(tensor.array(0).tolist()) for tensor in tensors]
    return Graph(operations, shapes, constants, int(graph.array(1)[0]), graph.array(2).tolist())
