"""Choosing a device, and using it only if it can do the work."""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import torch
import torch.nn.functional as F
from torch import Tensor

from .errors import HairError

_LOG = logging.getLogger(__name__)
CPU = torch.device("cpu")
_COMPLETE = ("cpu", "cuda")
_DIRECTML = "privateuseone"  # it has no complex numbers, and ends the process when it meets one

Trial = Callable[[Tensor], Tensor]  # of a [1, 2, 8, 8] picture in 0..1


def _gradient(function: Trial) -> Trial:
    return lambda x: torch.autograd.grad(function(x.requires_grad_()).square().sum(), x)[0]


def _sampled(mode: str, padding: str) -> Trial:
    return lambda x: F.grid_sample(x, 2.4 * x.permute(0, 2, 3, 1) - 1.2, mode, padding, align_corners=False)


def _resized(mode: str, antialias: bool) -> Trial:
    return lambda x: F.interpolate(x, (5, 5), mode=mode, antialias=antialias)


def _convolved(x: Tensor) -> Tensor:
    features = F.conv2d(x.contiguous(memory_format=torch.channels_last), x[..., :3, :3].repeat(2, 1, 1, 1))
    return F.avg_pool2d(F.max_pool2d(features, 2), 2)


# The operations in use that some device's torch lacks.
TRANSFER: Mapping[str, Trial] = {
    "the gradient of grid_sample": _gradient(_sampled("bilinear", "zeros")),
    "bicubic grid_sample": _sampled("bicubic", "reflection"),
    "grid_sample with a border": _sampled("bilinear", "border"),
    "bicubic resizing": _resized("bicubic", False),
    "antialiased resizing": lambda x: _resized("bilinear", True)(x) + _resized("bicubic", True)(x),
    "the gradient of a convolution": _gradient(_convolved),
    "Fourier transforms": lambda x: torch.fft.irfft2(torch.fft.rfft2(x).square()),
    "padded Fourier transforms": lambda x: torch.fft.rfft2(x * torch.hann_window(8, device=x.device), (15, 21)).abs(),
    "pixel_unshuffle": lambda x: F.pixel_unshuffle(x, 4),
    "quantile": lambda x: x.quantile(0.3),
    "hypot": lambda x: x.hypot(x.mT),
    "cummax": lambda x: x.cummax(2).values,
    "index_copy": lambda x: x.index_copy(3, torch.arange(2, device=x.device), x[..., 4:6]),
}
FITTING: Mapping[str, Trial] = {
    "eigh": lambda x: torch.linalg.eigh(x + x.mT)[0],
    "svd": lambda x: torch.linalg.svd(x, full_matrices=False)[1],
}


def _passes(trial: Trial, device: torch.device) -> bool:
    """Whether the device gives the CPU's answer."""
    with torch.inference_mode(False), torch.enable_grad():
        picture = torch.rand(1, 2, 8, 8, generator=torch.Generator().manual_seed(0))
        try:
            answer = trial(picture.to(device, copy=True)).cpu()
        except (RuntimeError, TypeError) as error:  # NotImplementedError is a RuntimeError
            _LOG.debug("%s failed a trial: %s", device, error)
            return False
        return torch.allclose(answer, trial(picture), 0.02, 0.02)


def able(device: torch.device, trials: Mapping[str, Trial] = TRANSFER) -> torch.device:
    """The device if it passes the trials. If not, the CPU, and a note in the log."""
    if device.type in _COMPLETE:
        return device
    if device.type == _DIRECTML:
        lacking: str | None = "Fourier transforms"
    else:
        lacking = next((name for name, trial in trials.items() if not _passes(trial, device)), None)
    if lacking is None:
        return device
    _LOG.warning("Using the CPU, since torch %s cannot compute %s on %s.", torch.__version__, lacking, device)
    return CPU


def _best() -> str:
    present = (kind for kind in ("cuda", "xpu") if hasattr(torch, kind) and getattr(torch, kind).is_available())
    return next(present, "mps" if torch.backends.mps.is_available() else "cpu")


def choose(name: str | torch.device | None) -> torch.device:
    """The named device or, for None, the best one there is. One that cannot run a transfer gives way to the CPU."""
    try:
        device = torch.empty(0, device=name or _best()).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise HairError(f"The device {str(name)!r} cannot be used here: {str(error).splitlines()[0]}") from error
    return able(device)


def describe(device: torch.device) -> str:
    """The device in a user's words."""
    if device.type == "cuda":
        return f"{torch.cuda.get_device_name(device)} ({device})"
    if device.type != "cpu":
        return str(device)
    built_for_gpu = torch.backends.cuda.is_built() or torch.backends.mps.is_built()
    return "the CPU" if built_for_gpu else f"the CPU (torch {torch.__version__} is built without CUDA)"


@contextmanager
def seeded(device: torch.device, seed: int) -> Iterator[None]:
    """Seed the default generators of the CPU and of this device, and then put back what the program had in them."""
    others = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(others, device_type=device.type if others else "cuda"):
        torch.default_generator.manual_seed(seed)
        if others:
            getattr(torch, device.type).set_rng_state(torch.Generator(device).manual_seed(seed).get_state(), device)
        yield
