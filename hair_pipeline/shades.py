"""Hair colours by the names that colourists use: the mean sRGB of such hair in even light. This needs no torch."""

Rgb = tuple[float, float, float]

SHADES = {
    "jet black": "#141213",
    "blue black": "#171820",
    "soft black": "#231d1c",
    "espresso": "#31241e",
    "chocolate": "#3b281f",
    "chestnut": "#4d3124",
    "ash brown": "#4d423a",
    "light brown": "#604937",
    "caramel": "#795839",
    "mahogany": "#401f1b",
    "burgundy": "#451923",
    "auburn": "#5b2d1d",
    "cherry red": "#6e1f23",
    "copper": "#83482b",
    "ginger": "#925e38",
    "strawberry blonde": "#9a7455",
    "dark blonde": "#77634b",
    "honey blonde": "#94774f",
    "golden blonde": "#a48a62",
    "ash blonde": "#918374",
    "platinum": "#b2a697",
    "silver": "#909091",
    "rose gold": "#9e7971",
    "lilac": "#897a95",
}


def from_hex(code: str) -> Rgb:
    """sRGB in 0..1 from six digits, with or without a #."""
    red, green, blue = bytes.fromhex(code.removeprefix("#"))
    return red / 255, green / 255, blue / 255


def shade(name: str) -> Rgb | None:
    """sRGB in 0..1, or None if there is no such shade. Case, hyphens and the e of blonde do not matter."""
    words = " ".join(name.lower().replace("-", " ").replace("_", " ").split())
    code = SHADES.get(words) or SHADES.get(f"{words}e")
    return None if code is None else from_hex(code)
