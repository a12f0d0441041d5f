"""A second device for machines that have only a CPU. It computes there, but is as strict about mixing as a GPU."""

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

FAR = torch.device("cpu", 7)
_MAY_MIX = {"__getitem__", "__setitem__", "copy_", "expand_as", "view_as"}
_READS = {"item", "tolist", "nonzero", "__bool__", "__float__", "__int__", "__index__"}


def is_far(value):
    return isinstance(value, torch.Tensor) and "far" in value.__dict__


def mark(*tensors):
    for tensor in tensors:
        tensor.far = True


def _destination(name, args, kwargs):
    """True or False if the call names a device, else None."""
    if name == "cpu":
        return False
    for value in (kwargs.get("device"), *(args[1:] if name == "to" else ())):
        if isinstance(value, torch.Tensor):
            return is_far(value)
        if isinstance(value, torch.device | str):
            return torch.device(value) == FAR
    return None


def _waits(name, args, inputs, far):
    """Whether a GPU would make the host wait: for a value, for a size that depends on values, or for a copy."""
    if far is not None:
        made_here = name in ("tensor", "as_tensor") and not inputs
        return (far and made_here) or (name in ("to", "cpu") and is_far(args[0]) != far)
    masked = name == "__getitem__" and any(given.dtype == torch.bool for given in inputs[1:])
    return any(map(is_far, inputs)) and (masked or name in _READS or name == "new_tensor")


class FarDevice(TorchFunctionMode):
    """Inside this, tensors that are marked or made on FAR say so, and refuse to meet any others."""

    def __init__(self):
        super().__init__()
        self.waits = []  # the names of the calls that made the host wait

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = kwargs or {}, getattr(func, "__name__", "")
        if func == torch.Tensor.device.__get__ and is_far(args[0]):
            return FAR
        inputs = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        far = _destination(name, args, kwargs)
        if _waits(name, args, inputs, far):
            self.waits.append(name)
        if far is not None:
            result = func(*args, **kwargs)
            result = result.view_as(result) if any(result is given for given in inputs) else result
        else:
            far = any(map(is_far, inputs))
            if far and name == "numpy":
                raise RuntimeError("numpy() of a tensor on the far device")
            if far and name not in _MAY_MIX and any(given.dim() and not is_far(given) for given in inputs):
                raise RuntimeError(f"{name} got tensors on two devices")
            result = func(*args, **kwargs)
        if far:
            mark(
                *(leaf for leaf in (result if isinstance(result, tuple | list) else [result]) if torch.is_tensor(leaf))
            )
        return result
