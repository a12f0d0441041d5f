"""What may be asked besides a transfer. Importing this needs no torch."""

from dataclasses import dataclass

from .errors import HairError

LONGEST_TRIM, VOLUMES = 50, (0.5, 2.0)
RETOUCH_SIDES = (256, 2048)  # pixels


@dataclass(frozen=True)
class Restyle:
    shorten: float = 0  # centimetres
    volume: float = 1  # 1 is as it is
    flip_parting: bool = False
    bald: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.shorten <= LONGEST_TRIM:
            raise HairError(f"Hair can be shortened by 0 to {LONGEST_TRIM} cm, not {self.shorten}.")
        if not VOLUMES[0] <= self.volume <= VOLUMES[1]:
            raise HairError(f"The volume must be from {VOLUMES[0]} to {VOLUMES[1]}, not {self.volume}.")
