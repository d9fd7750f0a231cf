"""A finished run as its user meets it: its tables, and how it shows itself in a terminal or a notebook."""

from datetime import date
from typing import Any

from .labels import with_labels
from .tables import RunTables
lazy from .pages.figures import run_figures
lazy from .pages.overview import draw_headline

_HEADLINE_COLUMNS = ["book", "total_return", "excess_return", "max_drawdown", "p_value"]


class Run(RunTables):
    """What `backtest` gives: a `verdict`, its `labels`, and a DataFrame for each CSV file of the run folder."""

    def figures(self, book: str | None = None, as_of: date | str | None = None) -> dict[str, Any]:
        """The overview's charts as plotly figures, by name, such as ``growth``, ``attribution`` and ``map``.

        `book` defaults to the best one. The map is of the last signal on or before `as_of`, or else of the last.
        """
        return run_figures(self, book, as_of)

    def __repr__(self) -> str:
        table = self.summary.to_string(columns=_HEADLINE_COLUMNS, index=False)
        return with_labels(self.labels, self.verdict, table)

    def _repr_html_(self) -> str:
        return draw_headline(self)
