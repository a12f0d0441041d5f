"""Times the pipeline through the library, the command and a real ComfyUI, and prints a Markdown table.

Each row runs in a process of its own, which gives one line of the table or several. This process never imports torch.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import asdict
from fnmatch import fnmatchcase
from importlib import import_module
from itertools import product
from pathlib import Path

from measure import SIZES, Line
from table import markdown

from hair_pipeline.presets import PRESETS

PAIRS = Path(__file__).resolve().parents[2] / "shared" / "data" / "everyday.csv"
YARDSTICK = "yardstick"
ROWS = [
    *(f"{way}/{preset}/{size}" for way, preset, size in product(("library", "command", "comfy"), PRESETS, SIZES)),
    *(f"{way}/{preset}/small" for way, preset in product(("references", "nodes"), PRESETS)),
    *(f"{way}/{preset}" for way, preset in product(("pairs", "frames"), PRESETS)),
    "start",
]
DEFAULT = [
    "start",
    "pairs/balanced",
    "pairs/fast",
    "library/fast/small",
    "library/balanced/*",
    "library/best/small",
    "command/fast/small",
    "command/balanced/small",
    "command/balanced/24mp",
    "comfy/balanced/24mp",
    "nodes/balanced/small",
    "frames/fast",
]
# The module and function that measure each kind of row.
WAYS = {
    YARDSTICK: ("yardstick", "yardstick"),
    "start": ("command", "start"),
    "library": ("library", "pair"),
    "references": ("library", "many_references"),
    "command": ("command", "pair"),
    "comfy": ("comfyui", "all_in_one"),
    "nodes": ("comfyui", "five_stages"),
    "pairs": ("pairs", "pairs"),
    "frames": ("comfyui", "frames"),
}


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--rows", nargs="+", default=DEFAULT, metavar="PATTERN", help="such as 'library/*/small'; paper must be named")
    add("--list", action="store_true", help="only print the rows that would run; --rows '*' shows them all")
    add("--device", default="cpu", help="cpu (the default), cuda, cuda:1 or mps")
    add("--repeats", type=positive, default=1, metavar="N", help="give the median of N timings (default: 1)")
    add("--references", type=positive, default=3, metavar="N", help="for one source against many (default: 3)")
    add("--pairs", type=Path, default=PAIRS, metavar="CSV", help="the table of the `pairs` rows, as for `batch`")
    add("-o", "--output", type=Path, metavar="FILE", help="also write the table there, anew after each row")
    add("--measure", help=argparse.SUPPRESS)  # how this script calls itself for a row
    args = parser.parse_args()
    for pattern in args.rows:
        if not chosen([pattern]):
            parser.error(f"no row matches {pattern!r}; see --list --rows '*'")
    return args


def chosen(patterns: list[str]) -> list[str]:
    """The rows that match, in the order of the patterns. `paper` takes hours on a CPU, so no wildcard stands for it."""
    pairs = product(patterns, ROWS)
    return list(dict.fromkeys(r for p, r in pairs if fnmatchcase(r, p) and ("paper" in p or "paper" not in r)))


def measure_here(args: argparse.Namespace) -> None:
    way, *details = args.measure.split("/")
    module, function = WAYS[way]
    lines = list(getattr(import_module(module), function)(args, *details))
    print(json.dumps([asdict(line) for line in lines]))


def measure_apart(row: str) -> list[Line] | None:
    """None if the row's process failed. It has then said why."""
    print(f"Measuring {row}", file=sys.stderr, flush=True)
    process = subprocess.run([sys.executable, __file__, *sys.argv[1:], "--measure", row], stdout=subprocess.PIPE)
    return None if process.returncode else [Line(**line) for line in json.loads(process.stdout.splitlines()[-1])]


def main() -> int:
    args = parse()
    if args.measure:
        measure_here(args)
        return 0
    if args.list:
        print(*chosen(args.rows), sep="\n")
        return 0
    if (unit := measure_apart(YARDSTICK)) is None:
        return 1
    rows: dict[str, list[Line] | None] = {}
    for row in chosen(args.rows):
        rows[row] = measure_apart(row)
        if args.output:
            args.output.write_text(markdown(unit[0], rows), "utf-8")
    print(markdown(unit[0], rows), end="")
    return 1 if None in rows.values() else 0


if __name__ == "__main__":
    sys.exit(main())
