"""What stands at the top of every page of a run."""

from ..run import Run

MARKET_NAMES = {"sp500": "S&P 500", "csi300": "CSI 300"}


def market_name(run: Run) -> str:
    return "Simulated market" if run.facts["simulated"] else MARKET_NAMES.get(run.settings.market, "Your market")


def describe(run: Run) -> str:
    options, dates = run.facts.get("settings", {}), run.returns.index
    parts = [market_name(run), f"{dates[0]:%Y-%m-%d} to {dates[-1]:%Y-%m-%d}", run.settings.direction]
    parts += [f"{name} {options[name]}" for name in ("model", "train", "observe", "hold") if name in options]
    return " · ".join([*parts, "without costs" if run.settings.frictionless else "after costs"])


def warning_labels(run: Run) -> dict[str, str]:
    """What a reader must know before trusting any figure."""
    labels = {}
    if run.facts["simulated"]:
        labels["Simulated data"] = "These prices are invented, and say nothing about any real market."
    if not run.facts["dated_membership"]:
        labels["Survivorship bias"] = (
            "There is no dated membership, so stocks that failed or left are probably missing, which flatters returns. "
            "Pass --members to remove this survivorship bias."
        )
    if run.facts.get("settings", {}).get("model") == "sectors":
        labels["Hindsight"] = "The sector labels are not dated, so the clusters use hindsight."
    if run.settings.frictionless:
        labels["Frictionless"] = (
            "Orders fill at the signal's own close, without costs, lots or limits. No account could."
        )
    return labels
