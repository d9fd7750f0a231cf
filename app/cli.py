"""The ``clusterpick`` command. Commands import the heavy libraries only when they run."""

import signal
import sys
import warnings
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Annotated

import typer

from ..support.errors import ClusterpickError
from ..support.memory import REMEDY, is_out_of_memory, search_for_garbage_less
from .commands import backtest, check, compare, demo, fetch, peers, pools, report, reproduce, sweep
from .commands.paper import commands as paper
from .options import settings_class, with_options

COMMANDS: dict[str, Callable[..., None]] = {
    "demo": demo.command,
    "backtest": backtest.command,
    "report": report.command,
    "pools": pools.command,
    "peers": peers.command,
    "data fetch": fetch.command,
    "data check": check.command,
    "sweep": sweep.command,
    "compare": compare.command,
    "reproduce": reproduce.command,
    **{f"paper {name}": command for name, command in paper.COMMANDS.items()},
}
GROUPS = {"data": "Download and audit prices.", "paper": "Trade on paper, one session at a time."}


def build_cli(arguments: Sequence[str] = ()) -> typer.Typer:
    """If `arguments` begin with a command, only that one is built: the others' hundreds of options take time."""
    typed = {words: command for words, command in COMMANDS.items() if _begins_with(arguments, words.split())}
    cli = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
    cli.callback()(_about)
    groups = {name: typer.Typer(help=job, no_args_is_help=True) for name, job in GROUPS.items()}
    classes = filter(None, map(settings_class, COMMANDS.values()))
    known = {name for settings in classes for name in settings.model_fields}
    for words, command in (typed or COMMANDS).items():
        group, _, name = words.rpartition(" ")
        groups.get(group, cli).command(name)(with_options(command, words.replace(" ", "_"), known))
    for name, commands in groups.items():
        cli.add_typer(commands, name=name)
    return cli


def run_program() -> None:
    """`main` in a process of its own, whose signals and garbage collector are ours to set."""
    signal.signal(signal.SIGTERM, _stop)
    search_for_garbage_less()
    # Backtrader's docstrings give these wherever the installer did not compile it.
    warnings.filterwarnings("ignore", category=SyntaxWarning, module="backtrader")
    main()


def main(arguments: list[str] | None = None) -> None:
    try:
        build_cli(sys.argv[1:] if arguments is None else arguments)(arguments, prog_name="clusterpick")
    except Exception as error:
        if is_out_of_memory(error):
            sys.exit(_failure(f"Memory ran out. {REMEDY}"))
        if isinstance(error, ClusterpickError | OSError):
            sys.exit(_failure(str(error)))
        raise


def _begins_with(arguments: Sequence[str], words: list[str]) -> bool:
    return list(arguments[: len(words)]) == words


def _failure(message: str) -> int:
    typer.echo(f"Error: {message}", err=True)
    return 1


def _stop(number: int, _: object) -> None:
    """Leave as Ctrl-C does, so that drafts are removed and workers stopped. A second signal ends us at once."""
    signal.signal(number, signal.SIG_DFL)
    sys.exit(128 + number)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(version("clusterpick"))
        raise typer.Exit


def _about(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Cluster stocks, rank them within each cluster, trade the pools, and tell the result from luck."""
