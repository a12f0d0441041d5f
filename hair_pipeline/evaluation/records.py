"""What an evaluation has done so far: a small file for each pair and method, so that ranks share none."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from ..atomic import atomic, check_destination
from ..batch.ledger import RECEIPTS, Ledger
from ..batch.pairs import Pair
from ..digests import file_digest
from ..models import Models
from ..presets import PRESETS
from .pairs import Case
from .plan import BASELINES, BaselineSettings

PHOTOS = "photos"  # in place of a method: the record of the pair's own photos


@dataclass(frozen=True, eq=False)
class Record:
    facts: dict[str, Any]  # a method's scores; for PHOTOS, the turn and the groups
    features: Tensor  # [N, 384]: of the result; for PHOTOS, of the source, the reference and the truth if there is one
    pictures: Tensor  # [N, 3, h, w] uint8 thumbnails of the same


class Records:
    """A record counts only while its photos, the settings and the library are those that made it."""

    def __init__(self, folder: Path, models: Models, preset: str, baselines: BaselineSettings, seed: int) -> None:
        self.folder, self.preset, self.baselines, self.seed = folder, preset, baselines, seed
        self.generator = models.generator.name
        check_destination(folder / RECEIPTS / "receipt")
        heads = models.fitted_path.is_file() and file_digest(models.fitted_path)
        settings = {"preset": asdict(PRESETS[preset]), "seed": seed, "generator": self.generator, "heads": heads}
        self._ledger = Ledger(folder, settings)

    def _entry(self, case: Case, method: str) -> tuple[Pair, str]:
        pair = Pair(case.label, case.source, case.reference, f"records/{case.number:04}-{method}.safetensors")
        truth, baselines = case.truth and file_digest(case.truth), method in BASELINES and self.baselines
        return pair, f"{self._ledger.recipe(pair)} {truth} {baselines}"

    def has(self, case: Case, method: str) -> bool:
        return self._ledger.is_done(*self._entry(case, method))

    def write(self, case: Case, method: str, record: Record) -> None:
        pair, recipe = self._entry(case, method)
        tensors = {"features": record.features.cpu().contiguous(), "pictures": record.pictures.cpu().contiguous()}
        with atomic(self._ledger.output(pair)) as temporary:
            temporary.write_bytes(save(tensors, {"facts": json.dumps(record.facts)}))
        self._ledger.record(pair, recipe)

    def read(self, case: Case, method: str) -> Record:
        with safe_open(self._ledger.output(self._entry(case, method)[0]), "pt") as file:
            return Record(json.loads(file.metadata()["facts"]), *map(file.get_tensor, ("features", "pictures")))
