"""What a market is, the built-in ones, and which one applies."""
