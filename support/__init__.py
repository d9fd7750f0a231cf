"""The little that every other folder may import."""

lazy from .errors import ClusterpickError, InputError

__all__ = ["ClusterpickError", "InputError"]
