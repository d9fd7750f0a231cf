"""A paper account on a simulated market, run each evening for two weeks. It ends where the backtest does."""

import tempfile

from clusterpick.app import backtest, paper_init, paper_run, paper_status
from clusterpick.feeds import simulate_market

market = simulate_market(stocks=40, start="2019-01-01", end="2020-06-12")
options = {"start": "2020-06-01", "model": "ward", "train": "12m", "hold": "1w", "books": "buy", "thresholds": 0.06}

with tempfile.TemporaryDirectory() as account:
    paper_init(account, **options)
    for evening in market.dates[market.dates >= "2020-05-29"]:
        day = paper_run(account, evening, prices=market.until(evening))
        print(f"{day.session}  value {day.value:,.2f}  orders for the next session: {len(day.orders)}")
    status = paper_status(account)

print(f"Paper account {status.total_return:+.4%}, equal-weight index {status.equal_weight_return:+.4%}")
print(f"Backtest      {backtest(prices=market, **options).summary['total_return'].item():+.4%}")
