"""What the paper did and found, as printed in it."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from ...support.errors import InputError

METHODS = {
    "kmeans": "K-Means",
    "kshape": "K-Shape",
    "spectral": "Spectral",
    "dec": "DEC",
    "tcn-published": "TCN-Deep Clustering",
}
NETWORK = "tcn-published"
EPOCHS = 100
THRESHOLDS = (0.02, 0.04, 0.06, 0.08, 0.1)
# Table 1. The last session of June 2018 was the 29th in both markets.
TRAINING_START = pd.Timestamp("2015-01-01")
SIMULATION_START = pd.Timestamp("2018-06-01")
SIMULATION_END = pd.Timestamp("2018-06-29")


@dataclass(frozen=True)
class Published:
    name: str
    stocks: int
    clusters: int
    indicators: Mapping[str, tuple[float, ...]]  # a score for each of METHODS
    pools: Mapping[str, tuple[float, ...]]  # what 1 became, at each of THRESHOLDS
    average: float
    numbers: Mapping[str, str]  # of this market's tables and figures
    named_cluster: tuple[str, ...] = ()  # stocks that the text says share a cluster

    def indicator_table(self) -> pd.DataFrame:
        return pd.DataFrame(dict(self.indicators), index=list(METHODS))

    def pool_table(self) -> pd.DataFrame:
        return pd.DataFrame(dict(self.pools), index=list(THRESHOLDS))


PUBLISHED = {
    "sp500": Published(
        "S&P 500",
        stocks=478,
        clusters=150,
        indicators={
            "sc": (0.1088, 0.1086, 0.1021, 0.1256, 0.1168),
            "ch": (116.8139, 114.3262, 107.0936, 120.6435, 130.9683),
            "db": (1.0986, 1.1563, 1.1595, 1.0553, 0.9360),
        },
        pools={"buy": (1.0113, 1.0068, 1.0081, 1.0077, 1.0125), "sell": (1.0070, 1.0025, 1.0066, 0.9899, 0.9866)},
        average=1.0048,
        numbers={"indicators": "Table 3", "pools": "Table 5", "prices": "Figure 5a", "clusters": "Figure 7"},
        # The text's "FLSV" is read as Fiserv, whose symbol has been both FISV and FI.
        named_cluster=("GOOG", "GOOGL", "EW", "FISV", "FI"),
    ),
    "csi300": Published(
        "CSI 300",
        stocks=290,
        clusters=100,
        indicators={
            "sc": (0.1272, 0.1215, 0.1023, 0.1315, 0.1329),
            "ch": (54.0336, 54.5807, 34.3582, 51.1134, 63.68),
            "db": (0.9992, 1.0509, 1.0295, 0.9162, 0.8175),
        },
        pools={"buy": (0.9455, 0.9192, 0.9253, 0.9290, 0.9476), "sell": (0.9135, 0.9454, 0.9256, 0.9104, 0.9245)},
        average=0.9214,
        numbers={"indicators": "Table 4", "pools": "Table 6", "prices": "Figure 5b", "clusters": "Figure 8"},
    ),
}


def published_for(market: str) -> Published:
    if market not in PUBLISHED:
        raise InputError("The paper covers two markets. Pass --market sp500 or --market csi300, or use compare.")
    return PUBLISHED[market]
