"""Reads from the prompt what a node's heads will be used for."""

from typing import Any

_NEED_A_FACE = {
    ("HairAlignTarget", "reference"): "Reference",
    ("HairAlignTarget", "other_views"): "Other views",
    ("HairBlend", "colour"): "Colour photo",
    ("HairTransfer", "colour"): "Colour photo",
    ("HairMix", "first"): "First haircut",
    ("HairMix", "second"): "Second haircut",
    ("HairSaveLatent", "latent"): "Haircut",
}


def _users(prompt: dict[str, Any], node_id: str) -> list[tuple[str, str]]:
    """The class and the input of each node that takes this node's first output, directly or through Embed Head."""
    found: list[tuple[str, str]] = []
    for user, node in prompt.items():
        for name in (name for name, value in node["inputs"].items() if value == [node_id, 0]):
            found += _users(prompt, user) if node["class_type"] == "HairEmbed" else [(node["class_type"], name)]
    return found


def needing_a_face(prompt: dict[str, Any], node_id: str) -> str | None:
    """The role for which a Crop Head's photos must all show a face, or None if they are also somebody's source."""
    users = _users(prompt, node_id)
    if any(name == "source" for _, name in users):
        return None
    return next((_NEED_A_FACE[user] for user in users if user in _NEED_A_FACE), None)
