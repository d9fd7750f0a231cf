"""A finished run as its user meets it: its tables, and how it shows itself in a terminal or a notebook."""

from .labels import labels_text
from .tables import RunTables

_HEADLINE_COLUMNS = ["book", "total_return", "excess_return", "max_drawdown", "p_value"]


class Run(RunTables):
    """What `backtest` gives: a `verdict`, its `labels`, and a DataFrame for each CSV file of the run folder."""

    def __repr__(self) -> str:
        table = self.summary.to_string(columns=_HEADLINE_COLUMNS, index=False)
        return "\n\n".join(filter(None, [labels_text(self.labels), self.verdict, table]))

    def _repr_html_(self) -> str:
        from .pages.overview import draw_headline

        return draw_headline(self)
