"""Profiles one warm transfer between two new photos, and prints the operators that take longest."""

import argparse

import torch

from hair_pipeline import PRESETS, examples, load_models, read_photo, transfer
from hair_pipeline.presets import DEFAULT_PRESET


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--preset", choices=PRESETS, default=DEFAULT_PRESET)
    args = parser.parse_args()
    models = load_models(device=args.device)
    photos = [read_photo(examples.path(name)) for name in ("turned", "curly", "short-dark", "long-blonde")]
    transfer(photos[0], photos[1], models, preset=args.preset)
    with torch.profiler.profile() as profile:
        transfer(photos[2], photos[3], models, preset=args.preset)
    for clock in ("cpu",) if models.device.type == "cpu" else ("cpu", "device"):
        print(profile.key_averages().table(sort_by=f"self_{clock}_time_total", row_limit=20))


if __name__ == "__main__":
    main()
