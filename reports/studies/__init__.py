"""The tables of each command: backtest, sweep, compare and reproduce. Nothing here draws."""
