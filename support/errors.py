"""The errors that clusterpick raises on purpose."""


class ClusterpickError(Exception):
    """A failure whose message names the cause and the remedy. The command line prints it without a traceback."""


class InputError(ClusterpickError, ValueError):
    """A file, option or argument that cannot be used as given."""
