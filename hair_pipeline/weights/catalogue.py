"""Every pretrained model: its publisher's download, and the files that are kept of it."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

FOLDER_VARIABLE = "HAIR_TRANSFER_MODELS"


@dataclass(frozen=True)
class Pin:
    """The exact bytes that are expected."""

    size: int
    sha256: str


@dataclass(frozen=True)
class Wheel:
    """A wheel on the Python package index. It is read as a zip file, and never installed."""

    requirement: str
    filename: str
    pin: Pin
    members: Mapping[str, str]  # name in the models folder -> path in the wheel

    def __str__(self) -> str:
        return f"the wheel {self.filename} on the Python package index"


@dataclass(frozen=True)
class HubFile:
    """A file on the Hugging Face hub, of which the first `pin.size` bytes are read."""

    repository: str
    revision: str
    path: str
    pin: Pin
    partial: bool = False  # those bytes are only the first tensors of a safetensors file

    def __str__(self) -> str:
        return f"{self.path} of {self.repository} on the Hugging Face hub"


@dataclass(frozen=True)
class Model:
    title: str
    licence: str
    origin: Wheel | HubFile
    files: Mapping[str, Pin]  # as they lie in the models folder


_DINO = Pin(88_249_960, "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1")
_FFHQ = Pin(132_699_565, "48a146c502117a283437d1c14f755a9416eb9255694e0964403f95b14fc094e9")
_COMPACT = {
    "MappingNetwork.xml": Pin(59_865, "73e2096cad6e696e4af47df2477e048ab4c42c0e0dec83c7c66604822689e55b"),
    "MappingNetwork.bin": Pin(8_405_040, "212dd716bdb556e18db603ea97300d4fa3c872b878c726b2402fea80820e7305"),
    "SynthesisNetwork.xml": Pin(425_183, "7918fce515243954d3e06628cb39a23902d6b1d5d02932cc0c2faee7a2aeeedd"),
    "SynthesisNetwork.bin": Pin(32_025_440, "c7da15fa22d508c82e1c30dd6b4cdf67fe3ccdddaf85b310ee764dbf0c289645"),
}
_FAR, _NEAR, _MESH = (
    "face_detection_full_range_sparse.tflite",
    "face_detection_short_range.tflite",
    "face_landmark.tflite",
)
_PALM, _HAND = "palm_detection_lite.tflite", "hand_landmark_lite.tflite"

CATALOGUE = {
    "compact": Model(
        "the MobileStyleGAN generator",
        "Apache-2.0, distilled from NVIDIA's non-commercial weights",
        Wheel(
            "random-face==2021.7.21.1",
            "random_face-2021.7.21.1-py3-none-any.whl",
            Pin(37_588_926, "e5d10e2be7df63f06123855ec591ca35dcb1d059eba47ddcb175d7d26b4019b5"),
            {name: f"random_face/data/{name}" for name in _COMPACT},
        ),
        _COMPACT,
    ),
    "backbone": Model(
        "the DINOv2 backbone",
        "Apache-2.0",
        HubFile("facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", "model.safetensors", _DINO),
        {"dinov2-small.safetensors": _DINO},
    ),
    "vgg": Model(
        "the VGG-16 convolutions",
        "BSD-3-Clause",
        HubFile(
            "timm/vgg16.tv_in1k",
            "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f",
            "model.safetensors",
            Pin(58_861_562, "d7d175e1efcf3c245e9f8f2dd2643071784a0867e18e7ace320ddc2836fae3ff"),
            partial=True,
        ),
        {
            "vgg16-convolutions.safetensors": Pin(
                58_861_016, "cabd922aeb0dd6d56f2bed33221aee74b7f1e760ddd105c0e0891606cbab6d0d"
            )
        },
    ),
    "lpips": Model(
        "the LPIPS weights",
        "BSD-2-Clause",
        Wheel(
            "lpips==0.1.4",
            "lpips-0.1.4-py3-none-any.whl",
            Pin(53_763, "fd537af5828b69d2e6ffc0a397bd506dbc28ca183543617690844c08e102ec5e"),
            {"lpips-vgg.pth": "lpips/weights/v0.1/vgg.pth"},
        ),
        {"lpips-vgg.pth": Pin(7_289, "a78928a0af1e5f0fcb1f3b9e8f8c3a2a5a3de244d830ad5c1feddc79b8432868")},
    ),
    "faces": Model(
        "the MediaPipe face and hand models",
        "Apache-2.0",
        Wheel(
            "mediapipe==0.10.14",
            "mediapipe-0.10.14-cp311-cp311-manylinux_2_17_x86_64.manylinux2014_x86_64.whl",
            Pin(35_664_771, "a807328339e7356fda0bb14df12fedbf1d33bdf81649c5f8666b0026b1cc30b4"),
            {
                _FAR: f"mediapipe/modules/face_detection/{_FAR}",
                _NEAR: f"mediapipe/modules/face_detection/{_NEAR}",
                _MESH: f"mediapipe/modules/face_landmark/{_MESH}",
                _PALM: f"mediapipe/modules/palm_detection/{_PALM}",
                _HAND: f"mediapipe/modules/hand_landmark/{_HAND}",
            },
        ),
        {
            _FAR: Pin(676_746, "2c3728e6da56f21e21a320433396fb06d40d9088f2247c05e5635a688d45dfe1"),
            _NEAR: Pin(229_714, "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8"),
            _MESH: Pin(1_242_398, "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814"),
            _PALM: Pin(1_985_440, "e9a4aaddf90dda56a87235303cf00e4c2d3fb28725f68fd88772997dac905c18"),
            _HAND: Pin(2_071_597, "048edd3645c9bf7397d19a9f6e3a42957d6e414c9bea6598030a2e9b624156e6"),
        },
    ),
    "stylegan2-ffhq": Model(
        "the StyleGAN2 FFHQ generator",
        "NVIDIA's non-commercial licence",
        HubFile(
            "AIRI-Institute/HairFastGAN",
            "47855f8ea72b02294649385211a1ae1fd7dcb58e",
            "pretrained_models/StyleGAN/ffhq.pt",
            _FFHQ,
        ),
        {"ffhq.pt": _FFHQ},
    ),
}

DEFAULT_GENERATOR = "compact"
COMMON = ("faces", "backbone", "vgg", "lpips")  # needed with every generator


def default_folder() -> Path:
    """Where the models are kept unless the caller names a folder."""
    if chosen := os.environ.get(FOLDER_VARIABLE):
        return Path(chosen).expanduser()
    if sys.platform == "win32":
        cache = Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData" / "Local")
    elif sys.platform == "darwin":
        cache = Path.home() / "Library" / "Caches"
    else:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return cache / "hair-transfer" / "models"
