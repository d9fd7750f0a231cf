from .result import BacktestResult as BacktestResult
from .settings import Rules as Rules
from .settings import TradingSettings as TradingSettings
