"""Small invented price tables."""

import numpy as np
import pandas as pd

from clusterpick.feeds import load_panel

BARS = ["open", "high", "low", "close", "adj_close", "volume"]


def make_bars(symbols=("AAA", "BBB"), sessions=30, seed=0, start="2020-01-06", price=50):
    """A clean long table in the order that `Panel.to_frame` gives."""
    rng = np.random.default_rng(seed)
    keys = pd.MultiIndex.from_product([pd.bdate_range(start, periods=sessions).as_unit("ns"), sorted(symbols)])
    close = price * np.cumprod(1 + rng.uniform(-0.02, 0.02, (sessions, len(symbols))), axis=0).ravel()
    bars = pd.DataFrame(
        {"open": close * 0.995, "high": close * 1.01, "low": close * 0.99, "close": close, "adj_close": close * 0.9}
    )
    bars = bars.round(2).assign(volume=rng.integers(1_000, 9_000_000, len(close)).astype(float))
    return pd.concat([keys.to_frame(index=False, name=["date", "symbol"]), bars], axis=1)


def assert_reads_as(source, expected, **options):
    panel = load_panel(source, **options)
    read = panel.to_frame()[list(expected.columns)]
    pd.testing.assert_frame_equal(read, expected.reset_index(drop=True), check_dtype=False, rtol=1e-12)
    return panel


def written(folder, text, name="AAA.csv", encoding="utf-8"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


def found(panel, kind):
    """(date, symbol, severity) of each finding of one kind."""
    rows = panel.findings[panel.findings["kind"] == kind]
    return list(zip(rows["date"].dt.strftime("%Y-%m-%d").fillna(""), rows["symbol"], rows["severity"], strict=True))


def details(panel, kind):
    return " ".join(panel.findings.loc[panel.findings["kind"] == kind, "detail"])
