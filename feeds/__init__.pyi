from .download.panel import fetch_prices as fetch_prices
from .download.panel import stored_panel as stored_panel
from .download.vendor import DownloadError as DownloadError
from .panel import Panel as Panel
from .settings import DataSettings as DataSettings
from .simulated import simulate_market as simulate_market
