"""Putting an exception into one line for the user."""

from .errors import HairError

# torch reports a failed allocation as a RuntimeError, in words that depend on the device and the system.
_NO_MEMORY = ("out of memory", "can't allocate memory", "not enough memory", "bad_alloc", "_alloc_failed")


def explain(error: BaseException) -> str | None:
    """The line to show for a problem that the user can fix, or None for a fault in the program."""
    if isinstance(error, HairError):
        return " ".join(str(error).splitlines())
    words = str(error).lower() if isinstance(error, RuntimeError) else ""
    if isinstance(error, MemoryError) or any(sign in words for sign in _NO_MEMORY):
        return "Out of memory. Close other programs, or try a smaller photo, --preset fast or --device cpu."
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}."
    return None
