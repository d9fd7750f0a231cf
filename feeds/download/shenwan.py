"""The sectors of A-shares, by the first level of Shenwan's classification of 2021."""

import pandas as pd

from .vendor import by_deadline, from_library

# By the first two digits of an industry's code.
_SECTORS = {
    "11": "Agriculture",
    "22": "Chemicals",
    "23": "Steel",
    "24": "Non-ferrous metals",
    "27": "Electronics",
    "28": "Automobiles",
    "33": "Home appliances",
    "34": "Food and drink",
    "35": "Textiles and clothing",
    "36": "Light manufacturing",
    "37": "Pharmaceuticals",
    "41": "Utilities",
    "42": "Transport",
    "43": "Real estate",
    "45": "Retail",
    "46": "Consumer services",
    "48": "Banks",
    "49": "Non-bank finance",
    "51": "Conglomerates",
    "61": "Building materials",
    "62": "Construction",
    "63": "Power equipment",
    "64": "Machinery",
    "65": "Defence",
    "71": "Computers",
    "72": "Media",
    "73": "Telecommunications",
    "74": "Coal",
    "75": "Oil and petrochemicals",
    "76": "Environmental services",
    "77": "Beauty and personal care",
}


def shenwan_sectors() -> pd.Series:
    """Each stock's latest sector, by its six digits. One that was delisted under an older scheme may have none."""
    table = by_deadline(from_library("akshare", "stock_industry_clf_hist_sw"))
    latest = table.dropna(subset=["symbol", "start_date"]).sort_values("start_date").groupby("symbol").last()
    sectors: pd.Series = latest["industry_code"].str[:2].map(_SECTORS).dropna()
    return sectors
