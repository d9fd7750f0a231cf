from .commands.backtest import backtest as backtest
from .commands.compare import compare as compare
from .commands.pools import pools as pools
from .commands.reproduce import reproduce as reproduce
from .commands.sweep import sweep as sweep
