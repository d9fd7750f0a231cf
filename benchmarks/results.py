"""``python -m benchmarks.results`` prints the tables of docs/results.md. It needs the real prices."""

import sys

import pandas as pd

from benchmarks.harness import SHARED_DATA
from clusterpick.app import backtest
from clusterpick.feeds import Panel, load_panel
from clusterpick.reports import Run

MARKETS = {"sp500": "S&P 500", "csi300": "CSI 300"}
PERIOD = {"start": "2014-01-01", "end": "2020-12-31"}
SEEDS = range(5)
# This list was fixed before any of it was run.
SCORES = {
    "`return`": {},
    "`volatility`": {"score": "volatility"},
    "`risk-adjusted`": {"score": "risk-adjusted"},
    "`liquidity`": {"score": "liquidity"},
    "12-1 momentum": {"observe": "12m", "skip": "1m", "gap": "3m"},
}
GROUPS = {"clusters": "tcn", "sectors": "sectors", "no groups": "none"}


def load(market: str) -> Panel:
    lists = {name: SHARED_DATA / f"{market}_{name}.csv" for name in ("members", "sectors")}
    return load_panel(SHARED_DATA / f"{market}.parquet", market=market, **lists)


def papers_rule(run: Run) -> pd.Series:
    buy, ic = run.summary.query("kind == 'buy'"), run.horizons.iloc[0]
    return pd.Series(
        {
            **dict(zip(buy["level"], buy["total_return"].map("{:+.1%}".format), strict=True)),
            "**Equal-weight index**": f"**{buy['index_return'].iloc[0]:+.1%}**",
            "Smallest p-value of the ten books": f"{run.summary['p_value'].min():.2f}",
            "Smallest p-value that the clustering helps": f"{run.nulls['clustering_p_value'].min():.2f}",
            "Rank IC, with its 95% interval": f"{ic['mean']:+.3f} ({ic['low']:+.3f} to {ic['high']:+.3f})",
            "Turnover a month": f"{buy['turnover'].min():.0%} to {buy['turnover'].max():.0%}",
            "Costs a month": f"{buy['costs'].min():.2%} to {buy['costs'].max():.2%}",
        }
    )


def over_seeds(panel: Panel) -> pd.Series:
    runs = [backtest(prices=panel, books="buy", seed=seed, **PERIOD) for seed in SEEDS]
    returns = pd.concat(run.summary for run in runs).groupby("level")["total_return"]
    ranges = returns.min().map("{:+.1%} to ".format) + returns.max().map("{:+.1%}".format)
    pools = [set(run.weights.query("book == 'buy_0.06'")[["as_of", "symbol"]].itertuples(index=False)) for run in runs]
    changed = pd.Series([len(pools[0] - pool) / len(pools[0]) for pool in pools[1:]]).mean()
    return pd.concat(
        [ranges, pd.Series({"Share of seed 0's buy pool at 0.06 that another seed drops": f"{changed:.0%}"})]
    )


def other_scores(panel: Panel) -> pd.DataFrame:
    rows = []
    for score, options in SCORES.items():
        for groups, model in GROUPS.items():
            run = backtest(prices=panel, model=model, books="neutral", rules={"shorting": True}, **options, **PERIOD)
            book = run.summary.iloc[0]
            rows.append(
                {
                    "Score": score if model == "tcn" else "",
                    "Within": groups,
                    "Return a year": f"{book['annual_return']:+.1%}",
                    "Volatility": f"{book['volatility']:.1%}",
                    "Largest drawdown": f"{book['max_drawdown']:.0%}",
                    "Turnover": f"{book['turnover']:.0%}",
                    "IC": f"{run.horizons['mean'].iloc[0]:+.3f}",
                    "p-value": f"{book['p_value']:.2f}",
                }
            )
    return pd.DataFrame(rows)


def show(table: pd.DataFrame) -> None:
    lines = [table.columns, ["---"] * table.shape[1], *table.to_numpy()]
    print(*(f"| {' | '.join(cells)} |" for cells in lines), "", sep="\n", flush=True)


def main() -> None:
    if not SHARED_DATA.is_dir():
        sys.exit(f"The real prices are not in {SHARED_DATA}.")
    panels = {title: load(market) for market, title in MARKETS.items()}
    rule = {
        f"{title}, {direction}": papers_rule(backtest(prices=panel, direction=direction, **PERIOD))
        for title, panel in panels.items()
        for direction in ("momentum", "reversal")
    }
    show(pd.DataFrame(rule).reset_index(names="Threshold"))
    show(pd.DataFrame({title: over_seeds(panel) for title, panel in panels.items()}).reset_index(names="Threshold"))
    for title, panel in panels.items():
        print(f"### {title}\n")
        show(other_scores(panel))


if __name__ == "__main__":
    main()
