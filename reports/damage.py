"""What to say when a saved folder cannot be read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..support.errors import InputError
from ..support.folders import MANIFEST


@contextmanager
def refusing_damage(folder: Path, command: str) -> Iterator[None]:
    """Turn the errors of reading or drawing what `command` wrote to `folder` into a message with the remedy."""
    config = folder / "config.toml"
    remedy = f"Make it again with: clusterpick {command}" + (f" --config {config}" if config.exists() else "")
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError as error:
        raise InputError(f"{error.filename} is missing from the run. {remedy}") from None
    except (LookupError, ValueError, TypeError) as error:
        raise InputError(f"A table or {MANIFEST} in {folder} is damaged ({error}). {remedy}") from error
