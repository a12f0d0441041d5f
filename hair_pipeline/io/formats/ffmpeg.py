"""Single pictures through FFmpeg. PyAV is imported only when a file needs it."""

from typing import TYPE_CHECKING, cast

import numpy as np

if TYPE_CHECKING:
    from av import VideoFrame


def decode(codec: str, data: bytes) -> VideoFrame:
    """Raises ValueError if the data is damaged."""
    import av

    decoder = cast(av.VideoCodecContext, av.CodecContext.create(codec, "r"))
    decoder.options = {"err_detect": "crccheck+explode"}
    decoder.thread_type = "SLICE"
    try:
        frame, *_ = *decoder.decode(av.Packet(data)), *decoder.decode(None)
    except av.FFmpegError as error:
        if isinstance(error, MemoryError):
            raise
        raise ValueError(error.strerror) from error
    return frame


def encode(codec: str, samples: np.ndarray, layout: str, options: dict[str, str]) -> bytes:
    """[H, W, C] numbers, in the pixel format that FFmpeg calls `layout`, as a file."""
    import av

    encoder = cast(av.VideoCodecContext, av.CodecContext.create(codec, "w"))
    encoder.height, encoder.width, encoder.pix_fmt, encoder.options = *samples.shape[:2], layout, {**options}
    return b"".join(map(bytes, [*encoder.encode(av.VideoFrame.from_ndarray(samples, layout)), *encoder.encode(None)]))
