"""Keeps users' text, such as a file's name, from acting in a terminal, a spreadsheet or a page."""

import re

# Controls, line separators, marks that reorder the text around them, and bytes that were not Unicode.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
# Where a formula could start: spreadsheets in many countries also cut a row at semicolons.
_FORMULA = re.compile(r'(?:^|(?<=;))(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])')
_MARKUP = re.compile(r"[\\`*_\[\]<>#|&~$]")


def printable(text: str) -> str:
    """One line, with what cannot be shown written as Python escapes it."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def as_cell(text: str) -> str:
    """For a CSV, with an apostrophe before what a spreadsheet would calculate."""
    return _FORMULA.sub("'", printable(text))


def as_markdown(text: str) -> str:
    """One line of Markdown that shows the text as it is."""
    return _MARKUP.sub(r"\\\g<0>", printable(text))
