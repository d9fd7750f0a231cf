"""Figures worked out from prices, signals and results. The studies put them together."""
