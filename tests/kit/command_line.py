"""The command line, run in this process, and price files to point it at."""

import io
from contextlib import redirect_stderr, redirect_stdout

from clusterpick.app.cli import main


def run_command(*words):
    """The exit status and all that was printed. An exception that would be a traceback is raised."""
    printed = io.StringIO()
    try:
        with redirect_stdout(printed), redirect_stderr(printed):
            main([str(word) for word in words])
    except SystemExit as stop:
        return stop.code or 0, printed.getvalue()
    return 0, printed.getvalue()
