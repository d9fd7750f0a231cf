from .commands.backtest import backtest as backtest
from .commands.compare import compare as compare
from .commands.paper import paper_init as paper_init
from .commands.paper import paper_run as paper_run
from .commands.paper import paper_status as paper_status
from .commands.pools import pools as pools
from .commands.reproduce import reproduce as reproduce
from .commands.sweep import sweep as sweep
