"""A score's group-neutral IC, quantile returns and factor returns, as an alphalens user would get them."""

import contextlib
import io
import warnings

import pandas as pd
from alphalens import performance, utils


def study_factor(score: pd.DataFrame, prices: pd.DataFrame, groups: dict[str, str]) -> list[pd.DataFrame]:
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        data = utils.get_clean_factor_and_forward_returns(
            score.stack().dropna(), prices, groups, periods=(1, 5, 21, 63), filter_zscore=None, max_loss=1
        )
        return [
            performance.factor_information_coefficient(data, group_adjust=True),
            performance.mean_return_by_quantile(data, group_adjust=True)[0],
            performance.factor_returns(data, group_adjust=True),
        ]
