"""Hair colours by the names that colourists use: the mean sRGB of such hair in even light. This needs no torch."""

SHADES = {
    "jet black": "#141213",
    "blue black": "#161821",
    "soft black": "#241d1b",
    "espresso": "#33241d",
    "chocolate": "#482e22",
    "chestnut": "#5e3826",
    "ash brown": "#5c4d42",
    "light brown": "#74553c",
    "caramel": "#93663c",
    "mahogany": "#4f221d",
    "burgundy": "#551a27",
    "auburn": "#71321d",
    "cherry red": "#8a1f24",
    "copper": "#a3522a",
    "ginger": "#b36c38",
    "strawberry blonde": "#bb875c",
    "dark blonde": "#8f7352",
    "honey blonde": "#b38b54",
    "golden blonde": "#c5a16b",
    "ash blonde": "#ab9884",
    "platinum": "#d1c1ad",
    "silver": "#a7a7a9",
    "rose gold": "#bd8b80",
    "lilac": "#9f8bb0",
}


def shade(name: str) -> tuple[float, float, float] | None:
    """sRGB in 0..1, or None if there is no such shade. Case, hyphens and the e of blonde do not matter."""
    words = " ".join(name.lower().replace("-", " ").replace("_", " ").split())
    code = SHADES.get(words) or SHADES.get(f"{words}e")
    if code is None:
        return None
    red, green, blue = bytes.fromhex(code[1:])
    return red / 255, green / 255, blue / 255
