"""What connects the strategy to Backtrader brokers: our own, which takes baskets, and any other."""
