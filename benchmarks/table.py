"""The measured lines as Markdown."""

from collections.abc import Iterator, Mapping, Sequence

from measure import Line

Rows = Mapping[str, Sequence[Line] | None]
"""Each row's lines by its name; None for a row that failed."""


def _number(value: float | None, digits: int) -> str:
    return "" if value is None else f"{value:.{digits}f}"


def _comparisons(rows: Rows, unit: float) -> Iterator[str]:
    """Growth with the pixel count, from whichever rows were measured."""
    firsts = {name: lines[0] for name, lines in rows.items() if lines and lines[0].megapixels}
    for name, line in firsts.items():
        way, preset, size = name.split("/")
        if size != "small" and (small := firsts.get(f"{way}/{preset}/small")):
            yield (
                f"- `{name}` has {line.megapixels / small.megapixels:.0f} times the pixels of `small`. It takes "
                f"{line.seconds / small.seconds:.2f} times as long ({(line.seconds - small.seconds) / unit:+.1f} "
                f"yardsticks) and {line.memory / small.memory:.2f} times the memory."
            )


def markdown(yardstick: Line, rows: Rows) -> str:
    on_gpu = any(line.device_memory for lines in rows.values() for line in lines or ())
    header = ["Row", "Work", "Seconds", "Yardsticks", "Peak GiB", *["Peak GPU GiB"] * on_gpu]
    table = [header, ["---"] * len(header)]
    for name, lines in rows.items():
        if lines is None:
            table.append([f"`{name}`", "failed", *[""] * (len(header) - 2)])
        for index, line in enumerate(lines or ()):
            work = line.work + (f", {line.megapixels:.1f} MP" if line.megapixels else "")
            work += f" ({line.note})" if line.note else ""
            times = _number(line.seconds, 3 if line.seconds < 1 else 2), _number(line.seconds / yardstick.seconds, 1)
            memory = _number(line.memory, 2), *[_number(line.device_memory, 2)] * on_gpu
            table.append(["" if index else f"`{name}`", work, *times, *memory])
    parts = (
        f"{yardstick.note}. One yardstick is {yardstick.seconds:.3f} s.",
        "\n".join(f"| {' | '.join(cells)} |" for cells in table),
        "\n".join(_comparisons(rows, yardstick.seconds)),
    )
    return "\n\n".join(filter(None, parts)) + "\n"
