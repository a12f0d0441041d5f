"""The benchmark's choice of rows."""

import subprocess
import sys
from pathlib import Path

from hair_pipeline.presets import PRESETS

SCRIPT = Path(__file__).parents[1] / "benchmarks" / "run.py"


def benchmark(*flags):
    return subprocess.run([sys.executable, SCRIPT, *flags], capture_output=True, text=True, encoding="utf-8")


def test_the_default_rows_cover_each_way_size_and_preset_but_paper():
    words = {word for row in benchmark("--list").stdout.split() for word in row.split("/")}
    assert words >= {"library", "command", "comfy", "small", "24mp", *PRESETS} - {"paper"} and "paper" not in words


def test_rows_are_picked_by_pattern_and_paper_only_by_name():
    picked = benchmark("--list", "--rows", "library/*/24mp", "*/paper/small").stdout.split()
    assert "library/fast/24mp" in picked and "library/paper/small" in picked and "library/paper/24mp" not in picked
    refused = benchmark("--rows", "libary/*")
    assert refused.returncode == 2 and "no row matches" in refused.stderr
