"""Progress bars and messages, all on standard error."""

import logging
import sys
from collections.abc import Callable
from typing import Any

from tqdm import tqdm

from ..text import printable

_LOG = logging.getLogger(__name__.rsplit(".", 2)[0])  # the whole library's
_PREFIXES = {logging.WARNING: "note: ", logging.ERROR: "error: "}
_MANY = 10_000  # totals above this are shown as 12.3k or 4.5M


class Terminal(logging.Handler):
    """Inside a `with` block, shows the library's log. Bars are drawn only on a real terminal."""

    def __init__(self, quiet: bool) -> None:
        super().__init__()
        self._quiet = quiet
        self._task: tuple[str, int] | None = None
        self._bar: tqdm | None = None

    def __enter__(self) -> Terminal:
        self._outer_level = _LOG.level
        _LOG.setLevel(logging.WARNING if self._quiet else logging.INFO)
        _LOG.addHandler(self)
        return self

    def __exit__(self, *exception: object) -> None:
        self._end_task()
        _LOG.removeHandler(self)
        _LOG.setLevel(self._outer_level)

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        trace = self.format(record).removeprefix(message).split("\n")[1:]
        lines = [_PREFIXES.get(record.levelno, "") + message, *trace]
        tqdm.write("\n".join(map(printable, lines)), sys.stderr)

    def bar(self, title: str, total: int) -> tqdm:
        """A bar that disappears when it is closed."""
        disable = True if self._quiet else None
        return tqdm(desc=printable(title), total=total, leave=False, disable=disable, unit="", unit_scale=total > _MANY)

    def progress(self, task: str, done: int, total: int, preview: Callable[[], Any] | None) -> None:
        """The library's Progress."""
        if self._bar is None or self._task != (task, total):
            self._end_task()
            self._task, self._bar = (task, total), self.bar(task, total)
        self._bar.update(done - self._bar.n)
        if done >= total:
            self._end_task()

    def _end_task(self) -> None:
        if self._bar is not None:
            self._bar.close()
        self._task = self._bar = None
