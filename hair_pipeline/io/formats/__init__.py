"""The picture formats, and the parts of them, that Pillow does not read or write whole."""
