"""What tests measure in finished photos."""

from hair_pipeline.imaging.filters import erode, mean_within
from hair_pipeline.previews import on_photo
from hair_pipeline.stages.crop import crop_head


def parsed_hair(models, photo, face=None):
    """Where the parser finds hair in a finished photo, and its mean colour."""
    head = crop_head(models, photo, face)
    hair = (on_photo(head, head.hair) > 0.5).float()
    return hair, mean_within(photo.pixels, erode(hair, 4)).flatten()


def iou(first, second):
    return float((first * second).sum() / first.maximum(second).sum())


def difference(first, second, where):
    """The mean absolute difference of two pictures inside a mask."""
    return float(mean_within((first - second).abs(), where).mean())
