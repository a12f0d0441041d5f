"""Reads the float constants of an OpenVINO IR model."""

import math
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import torch
from torch import Tensor

from ..errors import HairError


def read_constants(xml: Path, blob: Path) -> dict[str, Tensor]:
    """Each float32 constant by name, in file order."""
    data = np.fromfile(blob, np.uint8)
    constants = {}
    try:
        for layer in ElementTree.parse(xml).iterfind(".//layer[@type='Const']"):
            for entry in layer.iterfind("data[@element_type='f32']"):
                shape = [int(length) for length in entry.attrib["shape"].split(",") if length]
                offset, size = int(entry.attrib["offset"]), int(entry.attrib["size"])
                if min([offset, *shape]) < 0 or size != 4 * math.prod(shape) or offset + size > len(data):
                    raise ValueError(f"a constant does not fit in {blob.name}")
                values = data[offset : offset + size].view("<f4").astype(np.float32)
                constants[layer.attrib["name"]] = torch.from_numpy(values.reshape(shape))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise HairError(f"{xml} is damaged ({error}). Delete it and run again.") from error
    return constants
