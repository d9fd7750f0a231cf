"""The Backtrader strategy, market rules, brokers, the backtest and paper trading."""

lazy from .backtest import run_backtest, run_book
lazy from .basket import Basket, Portfolio, TakesBaskets
lazy from .brokers.basket_broker import BasketBroker
lazy from .engine.state import BrokerState, StockState
lazy from .interest import cash_returns
lazy from .paper.account import PaperAccount
lazy from .paper.brokers.base import PaperBroker
lazy from .paper.brokers.outside import OutsideBroker
lazy from .period_returns import holding_returns, portfolio_returns
lazy from .pool_strategy import PoolStrategy
lazy from .result import BacktestResult
lazy from .settings import Rules, TradingSettings

__all__ = [
    "BacktestResult",
    "Basket",
    "BasketBroker",
    "BrokerState",
    "OutsideBroker",
    "PaperAccount",
    "PaperBroker",
    "PoolStrategy",
    "Portfolio",
    "Rules",
    "StockState",
    "TakesBaskets",
    "TradingSettings",
    "cash_returns",
    "holding_returns",
    "portfolio_returns",
    "run_backtest",
    "run_book",
]
