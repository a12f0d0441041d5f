"""Runs a .tflite graph in torch, on the CPU. Pictures stay [B, H, W, C], as the graph has them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from .tflite_file import Graph, Operation, read_graph

_Step = Callable[..., Tensor]
_FEW = 20480  # values, which torch never hands to oneDNN
_ELEMENTWISE: dict[str, _Step] = {"relu": F.relu, "sigmoid": torch.sigmoid}
_ACTIVATIONS: dict[int, _Step] = {1: F.relu_, 3: lambda x: x.clamp_(0, 6)}


def _on_planes(function: _Step) -> _Step:
    """A function of [B, C, H, W] pictures as one of [B, H, W, C] pictures. Nothing is copied."""
    return lambda x: function(x.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)


def _margins(graph: Graph, operation: Operation, kernel: int) -> tuple[int, int]:
    """The zeros before and after each row and column. Every picture, kernel and stride here is square."""
    options = operation.options
    if options["valid"]:
        return options.get("before", 0), options.get("after", 0)
    given, made = graph.shapes[operation.inputs[0]][1], graph.shapes[operation.output][1]
    total = max((made - 1) * options["stride_x"] + kernel - given, 0)
    return total // 2, total - total // 2


def _shifted_sum(x: Tensor, weight: Tensor, bias: Tensor, stride: int, before: int, after: int) -> Tensor:
    """A depthwise convolution with a [1, K, K, C] `weight`, tap by tap."""
    kernel = weight.shape[1]
    windows = F.pad(x, (0, 0, before, after, before, after)).unfold(1, kernel, stride).unfold(2, kernel, stride)
    total = bias.repeat(*windows.shape[:3], 1)
    for row, column in product(range(kernel), repeat=2):
        total.addcmul_(windows[..., row, column], weight[0, row, column])
    return total


def _convolution(graph: Graph, operation: Operation, weight: Tensor, bias: Tensor) -> _Step:
    if operation.kind == "dense":
        return lambda x: F.linear(x, weight, bias)
    kernel, stride, depthwise = weight.shape[1], operation.options["stride_x"], operation.kind == "depthwise"
    before, after = _margins(graph, operation, kernel)
    one_dnn = torch.backends.mkldnn.is_available()  # not on Apple silicon
    if depthwise and not one_dnn:  # torch would convolve one channel at a time
        return lambda x: _shifted_sum(x, weight, bias, stride, before, after)
    planes, groups = (weight.permute(3, 0, 1, 2), len(bias)) if depthwise else (weight.permute(0, 3, 1, 2), 1)
    # torch pads both sides alike. Zeros before the kernel make up the difference, and cost less than a padded copy.
    planes = F.pad(planes, (after - before, 0) * 2).contiguous(memory_format=torch.channels_last)
    if kernel > 1 or stride > 1:
        return _on_planes(lambda x: F.conv2d(x, planes, bias, stride, after, 1, groups))
    # A dilation changes no value here, but has torch use oneDNN, which is twice as fast as its matrix product.
    large, matrix = _on_planes(lambda x: F.conv2d(x, planes, bias, dilation=2)), weight.flatten(1)
    return lambda x: large(x) if one_dnn and x.numel() > _FEW else F.linear(x, matrix, bias)


def _add(x: Tensor, y: Tensor) -> Tensor:
    """The sum, written over the one with more channels. The other's missing channels count as zeros."""
    x[..., : y.shape[-1]].add_(y)
    return x


def _step(graph: Graph, operation: Operation) -> _Step:
    """The operation as a function of those of its inputs that are not constant."""
    constants = [torch.from_numpy(graph.constants[index]) for index in operation.inputs if index in graph.constants]
    shape, options = graph.shapes[operation.output][1:], operation.options
    match operation.kind:
        case "convolve" | "depthwise" | "dense":
            return _convolution(graph, operation, *constants)
        case "add":
            return _add if options.get("in_place") else torch.add
        case "concatenate":
            return lambda *parts: torch.cat(parts, options["axis"])
        case "depth_to_space":
            block = options["block"]
            return lambda x: x.unflatten(3, (block, -1)).transpose(2, 3).reshape(-1, *shape)
        case "max_pool":
            return lambda x: (rows := x[:, ::2].maximum(x[:, 1::2]))[:, :, ::2].maximum(rows[:, :, 1::2])
        case "mean":
            axes = constants[0].tolist()
            return lambda x: x.mean(axes).view(-1, *shape)
        case "pad":
            margins = constants[0].flip(0).flatten().tolist()
            return lambda x: F.pad(x, margins)
        case "prelu":
            slopes = constants[0].flatten()
            return _on_planes(lambda x: F.prelu(x, slopes))
        case "reshape":
            return lambda x: x.reshape(-1, *shape)
        case "resize":
            return _on_planes(lambda x: F.interpolate(x, shape[:2], mode="bilinear"))
    return _ELEMENTWISE[operation.kind]


def _folded(graph: Graph) -> list[Operation]:
    """The operations, with most padding and ReLUs made part of their neighbours, and sums made in place."""
    uses = Counter([*graph.outputs, *(index for operation in graph.operations for index in operation.inputs)])
    makers: dict[int, Operation] = {}
    for operation in graph.operations:
        own = {maker.kind: maker for index in operation.inputs if uses[index] == 1 and (maker := makers.get(index))}
        pad, options = own.get("pad"), operation.options
        if operation.kind == "relu" and (maker := own.get("add") or own.get("convolve")):
            del makers[maker.output]
            operation = replace(maker, output=operation.output, options={**maker.options, "activation": 1})
        elif operation.kind == "add" and (maker := own.get("convolve")):
            (other,) = set(operation.inputs) - {maker.output}
            other = makers.pop(other).inputs[0] if pad else other
            operation = replace(operation, inputs=[maker.output, other], options={**options, "in_place": 1})
        elif operation.kind in ("convolve", "depthwise") and pad:
            before, after = graph.constants[makers.pop(pad.output).inputs[1]][1].tolist()
            inputs = [pad.inputs[0], *operation.inputs[1:]]
            operation = replace(operation, inputs=inputs, options={**options, "before": before, "after": after})
        makers[operation.output] = operation
    return list(makers.values())


class Interpreter:
    def __init__(self, path: Path) -> None:
        graph = read_graph(path)
        self.input, self.outputs, self.side = graph.input, graph.outputs, graph.shapes[graph.input][1]
        operations = _folded(graph)
        last_use = {index: operation for operation in operations for index in operation.inputs}
        self.steps = []
        for operation in operations:
            inputs = [index for index in operation.inputs if index not in graph.constants]
            spent = [index for index in inputs if last_use[index] is operation and index not in graph.outputs]
            activation = _ACTIVATIONS.get(operation.options.get("activation", 0))
            self.steps.append((_step(graph, operation), inputs, activation, operation.output, spent))

    def __call__(self, pictures: Tensor) -> list[Tensor]:
        """The graph's outputs, each [B, ...], for [B, side, side, 3] pictures."""
        values = {self.input: pictures}
        for step, inputs, activation, output, spent in self.steps:
            values[output] = step(*(values[index] for index in inputs))
            if activation:
                activation(values[output])
            for index in spent:
                del values[index]
        return [values[index] for index in self.outputs]
