"""A scikit-learn model's predictions as the score. Each month's model is trained on outcomes known by then."""

import pandas as pd
from sklearn.linear_model import Ridge

from clusterpick.app import backtest
from clusterpick.feeds import simulate_market

panel = simulate_market(60, "2016-01-01", "2020-12-31", effect=0.001)  # with planted momentum to find
closes = panel.wide("adj_close")
monthly = closes.groupby(closes.index.to_period("M")).tail(1)

features = pd.DataFrame({f"{n} months": (monthly / monthly.shift(n) - 1).stack() for n in (1, 3, 6)}).dropna()
next_month = (monthly.shift(-1) / monthly - 1).stack().reindex(features.index)
dates = features.index.get_level_values(0)

predictions = []
for day in dates.unique()[12:]:
    known = (dates < day) & next_month.notna()  # the month after an earlier date has ended by this one
    model = Ridge().fit(features[known], next_month[known])
    today = features[dates == day]
    predictions.append(pd.Series(model.predict(today), today.index, name="ridge"))

# A Series indexed by date and symbol. A value is used from the close of its date.
run = backtest(prices=panel, score=pd.concat(predictions), start="2018-01-01", train="12m", refit="12m", top=10)
print(run)
