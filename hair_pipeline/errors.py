"""The error that users are meant to read."""


class HairError(Exception):
    """A problem that the user can fix. Its message is one line that names the cause."""


class NoFaceError(HairError):
    """A photo shows no face."""
