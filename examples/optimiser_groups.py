"""The clusters as a portfolio optimiser's groups: the least risk, with at most 15% in any one cluster."""

import numpy as np
import pandas as pd
from scipy.optimize import Bounds, LinearConstraint, minimize
from sklearn.covariance import LedoitWolf

from clusterpick.feeds import simulate_market
from clusterpick.signals import SignalSettings, name_clusters, signal_as_of

panel = simulate_market(60)
signal = signal_as_of(panel, panel.dates[-1], SignalSettings(clusters=10, gap="0d"))
names = name_clusters([signal], panel.sectors).set_index("cluster")["name"]
groups = pd.Series(names[signal.cluster].to_numpy(), signal.symbols)  # skfolio and PyPortfolioOpt take such a mapping

returns = panel.wide("adj_close")[signal.symbols].ffill().pct_change().tail(252).fillna(0)
covariance = 252 * LedoitWolf().fit(returns).covariance_
best = minimize(
    lambda weights: weights @ covariance @ weights,
    np.full(len(groups), 1 / len(groups)),
    jac=lambda weights: 2 * covariance @ weights,
    method="SLSQP",
    bounds=Bounds(0, 1),
    constraints=[LinearConstraint(np.ones(len(groups)), 1, 1), LinearConstraint(pd.get_dummies(groups).T, 0, 0.15)],
)
by_cluster = pd.Series(best.x, signal.symbols).groupby(groups).sum()
print(by_cluster.sort_values(ascending=False).map("{:.1%}".format).to_string())
print(f"Yearly volatility: {best.fun**0.5:.1%}")
