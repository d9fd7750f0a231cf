from datetime import date

import backtrader as bt
import numpy as np
import pytest

from clusterpick.feeds import PanelFeed, add_feeds, simulate_market
from clusterpick.feeds.cerebro.feed_reader import FeedReader
from clusterpick.strategies import BasketBroker
from clusterpick.support import InputError
from tests.kit.trading import frames, run_cerebro

PANEL = simulate_market(8, "2020-01-01", "2020-04-30", seed=7)


class Watch(bt.Strategy):
    def __init__(self):
        self.average, self.seen = bt.ind.SMA(period=5), []

    def next(self):
        bar = self.data
        self.seen.append([bar.datetime[0], bar.open[0], bar.high[0], bar.low[0], bar.close[0], self.average[0]])


@pytest.mark.parametrize("mode", [{}, {"runonce": False}, {"preload": False}, {"exactbars": 1}])
@pytest.mark.parametrize("window", [{}, {"fromdate": date(2020, 2, 3), "todate": date(2020, 3, 2)}])
def test_it_gives_the_stock_broker_the_bars_that_pandas_data_would(mode, window):
    name = PANEL.symbols[np.nanargmax((PANEL.adj_close / PANEL.close)[-1])]
    feeds = PanelFeed(dataname=PANEL, name=name, **window), bt.feeds.PandasData(dataname=frames(PANEL)[name], **window)
    ours, theirs = (run_cerebro([feed], Watch, cerebro=bt.Cerebro(**mode)).seen for feed in feeds)
    assert len(ours) > 15
    assert ours == theirs


@pytest.mark.parametrize("preload", [True, False])
def test_feeds_read_back_as_the_panel_so_far_and_no_further(preload):
    class Read(bt.Strategy):
        def prenext(self):
            self.next()

        def next(self):
            if len(self) == 40:
                self.panel = FeedReader(self.datas).panel(date.max.toordinal())

    cerebro = bt.Cerebro(stdstats=False, preload=preload)
    add_feeds(cerebro, PANEL, PANEL.symbols[::-1])
    read, expected = run_cerebro([], Read, broker=BasketBroker(), cerebro=cerebro).panel, PANEL.take(slice(40))
    assert read.to_frame().equals(expected.to_frame())


def test_an_unknown_stock_is_refused():
    with pytest.raises(InputError, match="NOPE"):
        run_cerebro([PanelFeed(dataname=PANEL, name="NOPE")], bt.Strategy)
