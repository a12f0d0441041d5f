"""The unit in which times are compared between machines."""

import os
import platform
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import torch
from measure import Line, timed
from torchvision.models import vgg16


def _processor() -> str:
    listing = Path("/proc/cpuinfo")
    lines = listing.read_text().splitlines() if listing.is_file() else []
    return next((line.partition(":")[2].strip() for line in lines if "model name" in line), platform.machine())


def yardstick(args: Namespace) -> Iterator[Line]:
    """A forward and backward pass through VGG-16's convolutions, always on the CPU. The note names the hardware."""
    convolutions = vgg16().features[:30].requires_grad_(False)
    image = torch.rand(1, 3, 256, 256).requires_grad_()

    def both_ways() -> None:
        torch.autograd.grad(convolutions(image).sum(), image)

    both_ways()
    device = torch.device(args.device)
    hardware = (
        f"{_processor()}, {os.cpu_count()} cores, {torch.get_num_threads()} threads, "
        f"{torch.backends.cpu.get_cpu_capability()}; torch {torch.__version__}; "
        f"device {torch.cuda.get_device_name(device) if device.type == 'cuda' else device}"
    )
    yield Line("yardstick", timed(both_ways, 5), note=hardware)
