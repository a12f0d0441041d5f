"""What an evaluation has done so far: a small file for each pair and method, so that ranks share none."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from ..batch.ledger import Ledger
from ..io.digests import file_digest
from ..io.files import encode_photo
from ..io.outputs import Origin, Outputs
from ..models import Models
from ..presets import PRESETS
from ..values import Photo
from .pairs import Case
from .plan import SLOW, BaselineSettings

PHOTOS = "photos"  # in place of a method: the record of the pair's own photos
ROLES = ("source", "reference")  # its pictures


def _picture(case: Case, role: str) -> str:
    return f"pictures/{case.number:04}-{role}.jpg"


@dataclass(frozen=True, eq=False)
class Record:
    facts: dict[str, Any]  # a method's scores; for PHOTOS, the turn and the groups
    features: Tensor  # [N, 384]: of the result; for PHOTOS, of the source, the reference and the truth if there is one
    pictures: Tensor  # [N, 3, h, w] uint8 thumbnails of the same


class Records:
    """A record counts only while its photos, the settings and the library are those that made it."""

    def __init__(self, outputs: Outputs, models: Models, preset: str, baselines: BaselineSettings, seed: int) -> None:
        self.outputs, self.preset, self.baselines, self.seed = outputs, preset, baselines, seed
        self.generator = models.generator.name
        heads = models.fitted_path.is_file() and file_digest(models.fitted_path)
        settings = {"preset": asdict(PRESETS[preset]), "seed": seed, "generator": self.generator, "heads": heads}
        self._ledger = Ledger(settings)

    def _entry(self, case: Case, method: str) -> tuple[str, Origin]:
        truth, baselines = case.truth and file_digest(case.truth), method in SLOW and asdict(self.baselines)
        origin = self._ledger.origin(case.source, case.reference, truth, baselines)
        return f"records/{case.number:04}-{method}.safetensors", origin

    def has(self, case: Case, method: str) -> bool:
        return self.outputs.has(*self._entry(case, method))

    def check(self, case: Case, method: str) -> None:
        """Raise HairError if the record or its pictures could not be written."""
        name, origin = self._entry(case, method)
        for file in (name, *(_picture(case, role) for role in (ROLES if method == PHOTOS else [method]))):
            self.outputs.check(file, origin)

    def write(self, case: Case, method: str, record: Record) -> None:
        name, origin = self._entry(case, method)
        tensors = {"features": record.features.cpu().contiguous(), "pictures": record.pictures.cpu().contiguous()}
        metadata = {"format": "hair-transfer record", "facts": json.dumps(record.facts)}
        self.outputs.write(name, save(tensors, metadata), origin)

    def write_picture(self, case: Case, method: str, role: str, picture: Tensor) -> None:
        """A [1, 3, H, W] picture in 0..1 that goes with a method's record."""
        name = _picture(case, role)
        self.outputs.write(name, encode_photo(Photo(picture.cpu()), name), self._entry(case, method)[1])

    def read(self, case: Case, method: str) -> Record:
        with safe_open(self.outputs.path(self._entry(case, method)[0]), "pt") as file:
            return Record(json.loads(file.metadata()["facts"]), *map(file.get_tensor, ("features", "pictures")))
