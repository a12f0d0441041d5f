"""What an evaluation compares. Importing this needs no torch."""

from dataclasses import dataclass
from typing import NamedTuple


class Comparison(NamedTuple):
    title: str
    rows: dict[str, str]  # each method's name in this table


FULL = "full"
BASELINES = {"barbershop": "Barbershop, reimplemented", "loho": "LOHO, reimplemented"}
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
    Comparison("After our alignment", {FULL: "Our inpaint and blend", **BASELINES}),
)
METHODS = tuple(dict.fromkeys(method for comparison in COMPARISONS for method in comparison.rows))


@dataclass(frozen=True)
class BaselineSettings:
    steps: int = 40  # in each phase of Barbershop and LOHO
    rate: float = 0.08
