"""A paper account whose orders go to Alpaca's paper API."""
