"""A panel as Backtrader feeds, and Backtrader feeds as a panel."""
