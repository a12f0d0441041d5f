"""A preference study on a finished evaluation: ours against each baseline, unlabelled and in a random order."""

import argparse
import csv
import random
from collections import Counter
from pathlib import Path

from hair_pipeline import read_photo, to_pillow
from hair_pipeline.evaluation.plan import FULL, SLOW, TRAINED
from hair_pipeline.sheets import sheet

BRIEF = """\
Each picture here shows a person, a haircut, and two attempts, A and B, to give that person that haircut.
Look at each picture by itself. Answer two questions with A or B. You must choose.

- real: which looks more like an unedited photograph?
- haircut: which has more nearly the wanted haircut, in shape, colour and texture?

Write answers.csv in this folder, with the header `picture,real,haircut` and rows such as `007.jpg,A,B`.
"""
QUESTIONS = ("real", "haircut")


def trials(evaluation: Path, pairs: int, seed: int) -> dict[str, tuple[str, str, str]]:
    """For each picture of the pack: its pair's number, the baseline, and the side that ours is on."""
    draw, found = random.Random(seed), []
    for method in (*TRAINED, *SLOW):
        paths = sorted(evaluation.glob(f"pictures/*-{method}.jpg"))[:pairs]
        sides = draw.sample("AB" * ((len(paths) + 1) // 2), len(paths))
        found += [(path.stem.partition("-")[0], method, side) for path, side in zip(paths, sides, strict=True)]
    return {f"{number:03}.jpg": trial for number, trial in enumerate(draw.sample(found, len(found)), 1)}


def make(evaluation: Path, pack: Path, key: dict[str, tuple[str, str, str]]) -> None:
    pack.mkdir(parents=True)
    (pack / "judge.md").write_text(BRIEF)
    for name, (pair, method, side) in key.items():
        roles = ("source", "reference", *((FULL, method) if side == "A" else (method, FULL)))
        pictures = [read_photo(evaluation / "pictures" / f"{pair}-{role}.jpg").pixels for role in roles]
        to_pillow(sheet(pictures, ["person", "haircut", "A", "B"], 2, 600)).save(pack / name, quality=92)


def score(answers: Path, key: dict[str, tuple[str, str, str]]) -> None:
    with answers.open(newline="") as file:
        rows = {row["picture"]: row for row in csv.DictReader(file)}
    counts = Counter(method for _, method, _ in key.values())
    wins = Counter(
        (method, question)
        for name, (_, method, side) in key.items()
        for question in QUESTIONS
        if rows[name][question] == side
    )
    for method, count in counts.items():
        print(method, *(f"{question}: ours {wins[method, question]} of {count}" for question in QUESTIONS), sep=", ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=("make", "score"))
    parser.add_argument("evaluation", type=Path, help="the output folder of `hair-transfer evaluate`")
    parser.add_argument("pack", type=Path, help="a new folder, which is all that a judge gets")
    parser.add_argument("--pairs", type=int, default=30, help="for each baseline")
    parser.add_argument("--seed", type=int, default=0, help="give `score` the same flags as `make`")
    args = parser.parse_args()
    key = trials(args.evaluation, args.pairs, args.seed)
    if args.action == "make":
        make(args.evaluation, args.pack, key)
    else:
        score(args.pack / "answers.csv", key)


if __name__ == "__main__":
    main()
