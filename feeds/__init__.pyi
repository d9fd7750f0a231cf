from .panel import Panel as Panel
from .settings import DataSettings as DataSettings
from .simulated import simulate_market as simulate_market
