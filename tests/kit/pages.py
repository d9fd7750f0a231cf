"""A run whose symbols and sectors hold HTML, and the text of pages."""

import re
from dataclasses import replace

import pandas as pd

from clusterpick.feeds import simulate_market

SCRIPT = "</script><script>document.title='ran'</script>"
IMAGE = "<img src=x onerror=\"document.title='ran'\">"
ODD_SYMBOLS = ["../x", "000001", SCRIPT, "<b>$x$</b>", "=1+1", "NA", "{{7*7}}", "贵州茅台"]


def odd_market(stocks, groups):
    """Three and a half simulated months, in which every stock has a doubtful price."""
    panel = simulate_market(stocks, "2020-01-01", "2020-04-15", groups=groups)
    symbols = pd.Index(sorted([*ODD_SYMBOLS, *panel.symbols[len(ODD_SYMBOLS) :]]))
    jumps = pd.DataFrame({"date": panel.dates[40], "symbol": symbols, "kind": "jump", "detail": "-<b>9%</b>"})
    general = pd.DataFrame([{"date": pd.NaT, "symbol": "", "kind": "unadjusted", "detail": "No adjusted close."}])
    findings = pd.concat([jumps, general], ignore_index=True).assign(severity="doubtful")
    sectors = (IMAGE + panel.sectors).set_axis(symbols)
    return replace(panel, symbols=symbols, sectors=sectors, findings=findings, dated_membership=False)


def without_scripts(page):
    """A page less its code and its data, which leaves what a reader sees before any script runs."""
    return re.sub(r"<script.*?</script>", "", page, flags=re.DOTALL)


def read_page(path):
    return without_scripts(path.read_text(encoding="utf-8"))
