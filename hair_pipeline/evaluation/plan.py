"""What an evaluation compares. Importing this needs no torch."""

from dataclasses import dataclass
from typing import NamedTuple


class Comparison(NamedTuple):
    title: str
    rows: dict[str, str]  # each method's name in this table


FULL = "full"
SLOW = {"barbershop": "Barbershop, reimplemented", "loho": "LOHO, reimplemented"}
TRAINED = {"hairfit": "HairFIT, reimplemented", "stylefusion": "StyleFusion, reimplemented"}
COMPARISONS = (
    Comparison(
        "Ablations",
        {
            "unchanged": "The source, unchanged",
            "a": "(a) blend only",
            "b": "(b) with alignment",
            "c": "(c) with labels for what is uncovered",
            FULL: "Full: with inpainting as a stage",
        },
    ),
    Comparison(
        "Aligners",
        {
            FULL: "Ours",
            "no-style": "Ours, no local style loss",
            "codes": "Our codes alone",
            "codes-no-style": "Our codes alone, no local style loss",
            "interfacegan": "InterFaceGAN",
        },
    ),
    Comparison("Baselines in one pass", {FULL: "Ours", **TRAINED}),
    Comparison("After our alignment", {FULL: "Our inpaint and blend", **SLOW}),
)
METHODS = tuple(dict.fromkeys(method for comparison in COMPARISONS for method in comparison.rows))


@dataclass(frozen=True)
class BaselineSettings:
    steps: int = 30  # in each phase of Barbershop and LOHO, and of the embedding that they start from
    rate: float = 0.08
