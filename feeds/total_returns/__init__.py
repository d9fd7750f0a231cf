"""Adjusted closes, from a file's factors, returns, splits or dividends."""
